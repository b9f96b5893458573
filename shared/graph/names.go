package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mixwell/mixwell/shared/builtin"
	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
)

// otherSpellings are what other languages call things that BUGS has.
var otherSpellings = map[string]string{
	"inv_logit": "ilogit", "invlogit": "ilogit", "expit": "ilogit", "plogis": "ilogit", "sigmoid": "ilogit", "Phi": "phi",
	"lgamma": "loggam", "lfactorial": "logfact", "fabs": "abs", "ln": "log", "solve": "inverse", "power": "pow",
	"normal": "dnorm", "uniform": "dunif", "poisson": "dpois", "binomial": "dbin", "bernoulli": "dbern", "gamma": "dgamma",
	"beta": "dbeta", "lognormal": "dlnorm", "exponential": "dexp", "student_t": "dt", "dlaplace": "ddexp",
	"dmvnorm": "dmnorm", "dmultinom": "dmulti", "ddirichlet": "ddirch", "dwishart": "dwish", "dpareto": "dpar",
}

// otherWays are for names whose nearest spelling would mean something else.
var otherWays = map[string]string{
	"floor": "trunc(x) rounds towards zero, and x %/% 1 downwards", "ceiling": "-((-x) %/% 1) rounds upwards",
	"log10": "write log(x) / log(10)", "var": "write sd(x)^2", "dcauchy": "write dt(location, 1 / scale^2, 1)",
}

// unsupported are the names that OpenBUGS or one of JAGS's optional modules has, and mixwell has not.
var unsupported = strings.Fields(`
	cut cumulative density deviance eigen.vals gammap integral mexp ode ode.solution post.p.value prior.p.value
	replicate.post replicate.prior solution p.valueM replicate.postM
	car.l1 car.proper mv.car spatial.exp spatial.disc spatial.pred spatial.unipred dpois.conv
	dstable dloglik dloglogis dgev dgpar dgumbel dinv.gauss dinv.weib dbs dburrX dburrXII dexp.power dexp.weib dext.exp
	dext.weib dflex.weib dgen.exp dgp.weib dgpz dlin.fr dlogistic.exp dlog.logis dlog.weib dweib.modified dweib3 dtriang
	dgeom dgeom0 dzipf dnormmix dbetabin dmstate dscaled.gamma dscaled.wishart dordered.logit dordered.probit`)

// checkNames finds unknown functions and distributions, and wrong numbers of
// arguments, even in loops that never run.
func checkNames(file *syntax.File) source.Errors {
	var faults source.Errors
	add := func(e *source.Error) {
		if e != nil {
			faults = append(faults, e)
		}
	}
	eachStatement(slices.Concat(file.Data, file.Model), func(stmt syntax.Stmt) {
		switch stmt := stmt.(type) {
		case *syntax.Assign:
			add(checkLink(stmt))
		case *syntax.Sample:
			add(checkDistribution(stmt))
		}
		for _, e := range expressionsOf(stmt) {
			faults = append(faults, checkFunctions(e)...)
		}
	})
	return faults
}

func checkFunctions(e syntax.Expr) source.Errors {
	var faults source.Errors
	syntax.Walk(e, func(e syntax.Expr) bool {
		if call, ok := e.(*syntax.Call); ok {
			if fault := checkCall(call); fault != nil {
				faults = append(faults, fault)
			}
		}
		return true
	})
	return faults
}

func checkCall(call *syntax.Call) *source.Error {
	switch f := functionNamed(call.Name); {
	case f == nil && dist.Named(call.Name) != nil:
		return source.Errorf(call.Pos, "%s is a distribution, not a function", call.Name).
			Hintf("write ~ for <- to give a node this distribution, or logdensity.%s(x, ...) for its log density", strings.TrimPrefix(call.Name, "d"))
	case f == nil:
		return unknown(call, "function", append(builtin.Names(), shapeFunctionNames()...))
	case len(call.Args) < f.Fewest || f.Most > 0 && len(call.Args) > f.Most:
		if d := dist.Named(call.Name); d != nil && len(call.Args) == len(d.Params) {
			return wrongCount(call, f.Params).Hintf("write ~ for <- to give a node this distribution; the function is %s(%s)", call.Name, strings.Join(f.Params, ", "))
		}
		return wrongCount(call, f.Params)
	}
	return nil
}

func checkLink(stmt *syntax.Assign) *source.Error {
	if stmt.Link != "" && builtin.InverseLink(stmt.Link) == nil {
		return source.Errorf(stmt.Pos, "%s is not a link function", stmt.Link).Hintf("the links are log, logit, probit and cloglog")
	}
	return nil
}

func checkDistribution(stmt *syntax.Sample) *source.Error {
	call := stmt.Dist
	if call.Name == carName {
		if len(call.Args) != len(carParams) {
			return wrongCount(call, carParams)
		}
		if len(stmt.Bounds) > 0 {
			return source.Errorf(stmt.Bounds[0].Pos, "%s cannot be truncated or censored", call.Name).Hintf("remove the bounds")
		}
		return nil
	}
	d := dist.Named(call.Name)
	if d == nil && otherSpellings[call.Name] == "" && functionNamed(call.Name) != nil {
		return source.Errorf(call.Pos, "%s is a function, not a distribution", call.Name).Hintf("write <- for ~ to compute the node")
	}
	if d == nil {
		return unknown(call, "distribution", append(dist.Names(), carName))
	}
	if len(call.Args) < len(d.Params) || len(call.Args) > len(d.Params) && !d.Variadic {
		return wrongCount(call, d.ParamNames())
	}
	if len(stmt.Bounds) > 1 {
		return source.Errorf(stmt.Bounds[1].Pos, "%s has two pairs of bounds", stmt.Left).Hintf("keep T(,), and censor with dinterval")
	}
	if len(stmt.Bounds) == 1 && !d.HasTails() && d != dist.Flat && (stmt.Bounds[0].Kind == 'T' || d.Function != nil || d.Improper) {
		return source.Errorf(stmt.Bounds[0].Pos, "%s cannot be truncated", call.Name).
			Hintf("only a scalar distribution with a distribution function can be; for dcat, make the weights outside the bounds zero")
	}
	return nil
}

func unknown(call *syntax.Call, what string, names []string) *source.Error {
	if slices.Contains(unsupported, call.Name) || strings.HasPrefix(call.Name, "cdf.") || strings.HasPrefix(call.Name, "jump.") {
		return source.Errorf(call.Pos, "mixwell does not support the %s %s", what, call.Name).
			Hintf("any density can be written out with target += ...")
	}
	e := source.Errorf(call.Pos, "there is no %s called %s", what, call.Name)
	if hint := otherWays[call.Name]; hint != "" {
		return e.Hintf("%s", hint)
	}
	near := otherSpellings[call.Name]
	if !slices.Contains(names, near) {
		near = source.Nearest(call.Name, names)
	}
	if near != "" {
		return e.Hintf("did you mean %s?", near)
	}
	return e.Hintf("docs/language.md lists every %s", what)
}

func wrongCount(call *syntax.Call, params []string) *source.Error {
	takes := map[int]string{0: "no arguments", 1: "1 argument"}[len(params)]
	if takes == "" {
		takes = fmt.Sprint(len(params), " arguments")
	}
	return source.Errorf(call.Pos, "%s takes %s, but has %d", call.Name, takes, len(call.Args)).
		Hintf("write %s(%s)", call.Name, strings.Join(params, ", "))
}

// eachStatement visits loops and the statements in them.
func eachStatement(body []syntax.Stmt, visit func(syntax.Stmt)) {
	for _, stmt := range body {
		visit(stmt)
		if loop, ok := stmt.(*syntax.For); ok {
			eachStatement(loop.Body, visit)
		}
	}
}

func expressionsOf(stmt syntax.Stmt) []syntax.Expr {
	var all []syntax.Expr
	switch stmt := stmt.(type) {
	case *syntax.For:
		all = append(all, stmt.Over)
	case *syntax.Assign:
		all = append(all, stmt.Left, stmt.Right)
	case *syntax.Target:
		all = append(all, stmt.Term)
	case *syntax.Sample:
		all = append(append(all, stmt.Left), stmt.Dist.Args...)
		for _, b := range stmt.Bounds {
			all = append(all, b.Lower, b.Upper)
		}
	}
	return slices.DeleteFunc(all, func(e syntax.Expr) bool { return e == nil })
}

// listed joins items, leaving out the middle of a long list.
func listed(items []string) string { return listedUpTo(items, 8) }

func listedUpTo(items []string, most int) string {
	if len(items) > most {
		return fmt.Sprintf("%s ... %s (%d in all)", strings.Join(items[:most-1], ", "), items[len(items)-1], len(items))
	}
	return strings.Join(items, ", ")
}
