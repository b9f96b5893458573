# Writes reference.txt: Rscript reference.R > reference.txt
# Each line is: distribution, parameters | x | log density, log lower tail, log upper tail.
line <- function(name, params, x, d, lower, upper) {
  cat(sprintf("%s %s | %.17g | %.15g %.15g %.15g\n", name, paste(params, collapse = " "), x, d, lower, upper), sep = "")
}
# R's own functions, after the change of parameters that `as` makes.
viaR <- function(name, family, as, params, x) {
  call <- function(prefix, ...) do.call(paste0(prefix, family), c(list(x), do.call(as, as.list(params)), list(...)))
  line(name, params, x, call("d", log = TRUE), call("p", log.p = TRUE), call("p", lower.tail = FALSE, log.p = TRUE))
}
same <- function(...) list(...)

viaR("dnorm", "norm", function(m, tau) list(m, tau^-0.5), c(1.5, 4), c(-300, -2, 1.5, 1.7, 25))
viaR("dnorm", "norm", function(m, tau) list(m, tau^-0.5), c(0, 1e-6), c(-1e4, 3))
viaR("dlnorm", "lnorm", function(m, tau) list(m, tau^-0.5), c(-0.5, 2.5), c(-1, 0, 1e-30, 0.4, 3, 1e20))
viaR("dlogis", "logis", function(m, tau) list(m, 1 / tau), c(2, 3), c(-200, 1, 2, 2.5, 200))
viaR("dunif", "unif", same, c(-2, 5), c(-2.1, -2, 0.5, 5, 5.1))
viaR("dexp", "exp", same, 2.5, c(-1, 0, 1e-30, 0.3, 400))
viaR("dgamma", "gamma", same, c(3.5, 0.25), c(-1, 0, 1e-40, 9, 20, 5000))
viaR("dgamma", "gamma", same, c(1, 4), c(0, 0.5))
viaR("dgamma", "gamma", same, c(0.001, 0.001), c(0, 1e-200, 1, 1e5))
viaR("dgamma", "gamma", same, c(5000, 2), c(2000, 2490, 3000))
viaR("dchisqr", "chisq", same, 5.5, c(0, 1e-8, 4, 900))
viaR("dchisqr", "chisq", same, 2, c(0, 3))
viaR("dweib", "weibull", function(v, l) list(v, l^(-1 / v)), c(1.7, 0.3), c(-1, 0, 1e-20, 2, 90))
viaR("dweib", "weibull", function(v, l) list(v, l^(-1 / v)), c(1, 0.3), c(0, 2))
viaR("dbeta", "beta", same, c(2.5, 7), c(-0.1, 0, 1e-30, 0.2, 0.6, 1 - 2^-30, 1, 1.1))
viaR("dbeta", "beta", same, c(1, 1), c(0, 0.3, 1))
viaR("dbeta", "beta", same, c(0.01, 0.02), c(1e-100, 0.5, 1 - 2^-40))
viaR("dbeta", "beta", same, c(900, 3000), c(0.15, 0.23, 0.3))
viaR("df", "f", same, c(3, 7.5), c(0, 1e-12, 1.3, 1e9))
viaR("df", "f", same, c(2, 5), c(0, 2))
viaR("dnchisqr", "chisq", function(k, ncp) list(df = k, ncp = ncp), c(3, 2), c(0.01, 1.3, 12))
viaR("dnchisqr", "chisq", function(k, ncp) list(df = k), c(3, 0), 1.3)
viaR("dbern", "binom", function(p) list(1, p), 0.3, c(-1, 0, 1, 2))
for (p in 0:1) viaR("dbern", "binom", function(p) list(1, p), p, 0:1)
binomial <- function(p, n) list(n, p)
viaR("dbin", "binom", binomial, c(0.3, 12), c(-1, 0, 4, 11, 12, 13))
viaR("dbin", "binom", binomial, c(0.3, 0), 0:1)
viaR("dbin", "binom", binomial, c(1e-8, 1000), c(0, 1, 30))
viaR("dbin", "binom", binomial, c(0.6, 5000), c(2500, 3010, 3400))
for (p in 0:1) viaR("dbin", "binom", binomial, c(p, 5), c(0, 2, 5))
viaR("dpois", "pois", same, 3.7, c(-1, 0, 3, 9, 200))
viaR("dpois", "pois", same, 0, 0:1)
viaR("dpois", "pois", same, 10000, c(0, 9900, 12000))
negative <- function(p, r) list(r, p)
viaR("dnegbin", "nbinom", negative, c(0.35, 2.5), c(-1, 0, 4, 500))
viaR("dnegbin", "nbinom", negative, c(1, 2), 0:1)
viaR("dnegbin", "nbinom", negative, c(0.5, 0), 0:1)
viaR("dnegbin", "nbinom", negative, c(0.01, 0.02), c(0, 1, 70))
viaR("dhyper", "hyper", function(n1, n2, m, psi) list(n1, n2, m), c(9, 4, 7, 1), 2:8)

# Shifted and scaled.
for (k in c(0.5, 4.5, 1e9)) {
  x <- c(if (k < 100) -1e6, -3, 1, 1.2, 12); z <- (x - 1) * sqrt(3)
  line("dt", c(1, 3, k), x, dt(z, k, log = TRUE) + log(3) / 2, pt(z, k, log.p = TRUE), pt(-z, k, log.p = TRUE))
}
x <- c(-1, 0, 1.3, 4); z <- x * sqrt(2); ncp <- 0.5 * sqrt(2)
line("dnt", c(0.5, 2, 4), x, dt(z, 4, ncp, log = TRUE) + log(2) / 2, pt(z, 4, ncp, log.p = TRUE), pt(z, 4, ncp, FALSE, TRUE))
x <- c(-300, 0.5, 1, 1.4, 300); near <- log1p(-exp(-2 * abs(x - 1)) / 2); far <- -2 * abs(x - 1) - log(2)
line("ddexp", c(1, 2), x, dexp(abs(x - 1), 2, log = TRUE) - log(2), ifelse(x < 1, far, near), ifelse(x < 1, near, far))
x <- c(1, 1.5, 2, 1e30); z <- log(x / 1.5)
line("dpar", c(2.5, 1.5), x, dexp(z, 2.5, log = TRUE) - log(x), pexp(z, 2.5, log.p = TRUE), pexp(z, 2.5, FALSE, TRUE))
x <- c(1e-10, 1.3, 60); z <- (0.7 * x)^1.5
line("dgen.gamma", c(2, 0.7, 1.5), x, dgamma(z, 2, log = TRUE) + log(1.5 * z / x), pgamma(z, 2, log.p = TRUE), pgamma(z, 2, lower.tail = FALSE, log.p = TRUE))
x <- 0:6; w <- dhyper(x, 6, 9, 7) * 2.5^x; w <- w / sum(w); above <- c(rev(cumsum(rev(w)))[-1], 0)
line("dhyper", c(6, 9, 7, 2.5), x, log(w), log1p(-above), log(above))
