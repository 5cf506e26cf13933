# Rscript evppi.R DRAWS.csv > mgcv.csv, with the draws that ../evppi_models.py writes.
suppressMessages(library(mgcv))
d <- read.csv(commandArgs(TRUE)[1])
groups <- list("risk", "ratio", "loss", "price", "bystander", c("risk", "ratio"), c("risk", "loss", "price"))
cat("inputs,evppi,mgcv\n")
for (group in groups) {
  term <- sprintf(if (length(group) > 1) "te(%s)" else "s(%s, bs = 'cr')", paste(group, collapse = ", "))
  fits <- sapply(c("u2", "u3"), function(u) fitted(gam(as.formula(sprintf("I(%s - u1) ~ %s", u, term)), data = d)))
  value <- mean(pmax(0, fits[, 1], fits[, 2])) - max(0, colMeans(fits))
  cat(sprintf("%s,%.3f,%s\n", paste(group, collapse = " "), value, packageVersion("mgcv")))
}
