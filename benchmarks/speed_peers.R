# Time one R peer. Arguments: its name, and a file of doubles holding x, then y, then a grid.
# Prints CPU seconds, then the fitted mean and variance on the grid.
arguments <- commandArgs(trailingOnly = TRUE)
peer <- arguments[1]
package <- c(gaulss = "mgcv", bam = "mgcv", KernSmooth = "KernSmooth", gamlss = "gamlss")[[peer]]
if (!requireNamespace(package, quietly = TRUE)) quit(status = 77)
suppressMessages(library(package, character.only = TRUE))

n <- as.integer(arguments[3])
source_file <- file(arguments[2], "rb")
x <- readBin(source_file, "double", n)
y <- readBin(source_file, "double", n)
new <- data.frame(x = readBin(source_file, "double", 1e4))
close(source_file)

# Each fitter returns a function that predicts, so that prediction is not timed.
fitters <- list(
  gaulss = function() {
    unit <- sd(y) # gaulss floors the standard deviation at 0.01
    fit <- gam(list(y ~ s(x), ~ s(x)), family = gaulss(), data = data.frame(x, y = y / unit))
    function() {
      both <- predict(fit, new, type = "response")
      c(unit * both[, 1], (unit / both[, 2])^2)
    }
  },
  bam = function() {
    first <- bam(y ~ s(x), discrete = TRUE)
    squares <- (y - fitted(first))^2 + 1e-12
    second <- bam(squares ~ s(x), family = Gamma("log"), discrete = TRUE)
    function() c(predict(first, new), predict(second, new, type = "response"))
  },
  KernSmooth = function() {
    smooth <- function(v) approxfun(locpoly(x, v, bandwidth = dpill(x, v)), rule = 2)
    first <- smooth(y)
    second <- smooth((y - first(x))^2)
    function() c(first(new$x), second(new$x))
  },
  gamlss = function() {
    fit <- gamlss(y ~ pb(x), sigma.formula = ~ pb(x), trace = FALSE)
    on_grid <- function(what) approx(x, fitted(fit, what), new$x, ties = mean, rule = 2)$y
    function() c(on_grid("mu"), on_grid("sigma")^2)
  }
)

cpu <- function() sum(proc.time()[1:2])
best <- Inf
began <- cpu()
rounds <- 0
# The same budget as in speed_worker.py. R's clock ticks in milliseconds, so a round repeats a
# quick fit.
while (cpu() - began < if (rounds < 3) 10 else 1) {
  rounds <- rounds + 1
  start <- cpu()
  runs <- 0
  repeat {
    predictor <- fitters[[peer]]()
    runs <- runs + 1
    if (cpu() - start > 0.05) break
  }
  best <- min(best, (cpu() - start) / runs)
}
cat(sprintf("%.17g", c(best, predictor())), "\n")
