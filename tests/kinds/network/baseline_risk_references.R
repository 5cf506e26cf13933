# Regression on the true baseline risk (NICE DSU TSD 3), in JAGS. Run from the root of the repository.
library(rjags)
arms <- read.csv("tests/cases/verdicts/certolizumab.csv")
placebo <- arms[arms$treatment == "Placebo", ]
active <- arms[arms$treatment != "Placebo", ]
drugs <- sort(unique(active$treatment))
code <- "model {
  for (s in 1:length(r0)) {
    mu[s] ~ dnorm(0, pow(spread, -2))
    u[s] ~ dnorm(0, 1)
    r0[s] ~ dbin(ilogit(mu[s]), n0[s])
    r1[s] ~ dbin(ilogit(mu[s] + d[t[s]] + slope * (mu[s] - logit(0.08)) + random * tau * u[s]), n1[s])
  }
  for (k in 1:6) { d[k] ~ dnorm(0, 0.01) }
  slope ~ dnorm(0, 0.01)
  tau ~ dnorm(0, 1) T(0, )
}"
for (case in list(c(31.6, 0), c(31.6, 1), c(3, 0), c(3, 1))) {
  data <- list(r0 = placebo$responders, n0 = placebo$sampleSize, r1 = active$responders, n1 = active$sampleSize,
               t = match(active$treatment, drugs), spread = case[1], random = case[2])
  model <- jags.model(textConnection(code), data, list(mu = rep(-2, 12), .RNG.name = "base::Mersenne-Twister", .RNG.seed = 1), quiet = TRUE)
  update(model, 2000, progress.bar = "none")
  draws <- coda.samples(model, c("d", "slope", "tau"), if (case[1] > 10) 400000 else 150000, thin = 10, progress.bar = "none")[[1]]
  cat("baseline SD", case[1], "random", case[2], drugs, "\n")
  print(round(rbind(mean = colMeans(draws), sd = apply(draws, 2, sd), effective = effectiveSize(draws)), 4))
}
