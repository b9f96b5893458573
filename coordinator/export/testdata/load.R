# Checks the exports of formats_test.go with coda and posterior.
setwd(commandArgs(TRUE))
coded <- function(variable, chain, iteration) (1e6 * variable + 1e5 * chain + iteration) / 7
same <- function(a, b) isTRUE(all.equal(as.vector(a), b, tolerance = 1e-15))
names <- c("tau.b", "b[1,1]", "b[1,3]", "b[2,1]", "draw", "a[10]", "a[2]")
kept <- seq(2, 100, by = 2)

chains <- coda::mcmc.list(lapply(1:3, function(c)
  coda::read.coda(sprintf("coda/CODAchain%d.txt", c), "coda/CODAindex.txt", quiet = TRUE)))
stopifnot(identical(coda::varnames(chains), names), same(coda::mcpar(chains[[1]]), c(2, 100, 2)))

draws <- posterior::as_draws_array(posterior::as_draws_df(read.csv("draws.csv", check.names = FALSE)))
stopifnot(identical(posterior::variables(draws), names), same(dim(draws), c(50, 3, 7)))

for (v in 1:7) for (c in 1:3)
  stopifnot(same(chains[[c]][, v], coded(v, c, kept)), same(unclass(draws)[, c, v], coded(v, c, kept)))
