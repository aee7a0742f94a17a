# Fit mgcv's gaulss to many data sets. Arguments: a CSV file with the columns set, x and y, and
# the basis size k. Rows whose y is empty are predicted: one line each, mean then variance.
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(mgcv))
rows <- read.csv(arguments[1])

for (set in split(rows, rows$set)) {
  new <- set[is.na(set$y), ]
  data <- set[!is.na(set$y), ]
  centre <- mean(data$y)
  unit <- sd(data$y) # gaulss floors the standard deviation at 0.01
  data$y <- (data$y - centre) / unit
  k <- min(as.integer(arguments[2]), length(unique(data$x)))
  both <- tryCatch(
    suppressWarnings(predict(
      gam(list(y ~ s(x, k = k), ~ s(x)), family = gaulss(), data = data), new, type = "response"
    )),
    error = function(error) matrix(NaN, nrow(new), 2)
  )
  cat(sprintf("%.10g %.10g\n", centre + unit * both[, 1], (unit / both[, 2])^2), sep = "")
}
