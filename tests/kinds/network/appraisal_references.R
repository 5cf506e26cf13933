# Makes appraisal_references.json. Run in this folder, with JAGS 4.3 and rjags.
library(rjags)

# Trial effects are differences of independent arm terms, each with half the between-study variance.
common <- "
  d[1] <- 0
  for (k in 2:nt) { d[k] ~ dnorm(0, 1 / 100) }
  tau ~ dnorm(0, 1) T(0, )
  for (s in 1:ns) { mu[s] ~ dnorm(0, 1e-4) }
  for (i in 1:n_arms) { eta[i] ~ dnorm(mu[study[i]] + d[trt[i]], 2 / tau^2) }"
contrasts <- "
  for (j in 1:n_rows) { for (m in 1:n_rows) { S[j, m] <- V[j, m] + tau^2 * H[j, m] }
    centre[j] <- d[to[j]] - d[from[j]] }
  y ~ dmnorm(centre, inverse(S))"

run <- function(text, data, names) {
  inits <- lapply(1:2, function(seed) list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = seed))
  model <- jags.model(textConnection(paste("model {", text, "}")), data, inits, 2, quiet = TRUE)
  update(model, 5000, progress.bar = "none")
  draws <- coda.samples(model, names, 200000, thin = 2, progress.bar = "none")
  all <- as.matrix(draws)
  kept <- colnames(all) != "d[1]"
  paste(sprintf('"%s": {"mean": %.5f, "sd": %.5f, "effective_draws": %.0f}', colnames(all), colMeans(all),
                apply(all, 2, sd), effectiveSize(draws))[kept], collapse = ",\n    ")
}
arms <- function(rows, treatments) list(
  nt = length(treatments), ns = length(unique(rows$study)), n_arms = nrow(rows),
  study = match(rows$study, unique(rows$study)), trt = match(rows$treatment, treatments))
differences <- function(rows, treatments) {
  own <- rows[!is.na(rows$diff), ]
  base <- rows[is.na(rows$diff), ]
  base <- base[match(own$study, base$study), ]
  same <- outer(own$study, own$study, "==")
  V <- ifelse(same, base$std.err^2, 0)
  diag(V) <- own$std.err^2
  list(n_rows = nrow(own), y = own$diff, V = V, H = (same + diag(nrow(own))) / 2,
       to = match(own$treatment, treatments), from = match(base$treatment, treatments))
}

# TSD 5: a separate model of the reference's arms, whose prediction for a new study is the baseline.
smoking <- read.csv("data/smoking.csv")
treatments <- c("no_contact", "self_help", "ind_counseling", "grp_counseling")
own <- smoking[smoking$treatment == treatments[1], ]
risks <- run(paste(common, "
  for (i in 1:n_arms) { r[i] ~ dbin(ilogit(eta[i]), n[i]) }
  for (i in 1:n_own) { b[i] ~ dnorm(m, 1 / spread^2)
    r0[i] ~ dbin(ilogit(b[i]), n0[i]) }
  m ~ dnorm(0, 1e-4)
  spread ~ dunif(0, 5)
  z ~ dnorm(0, 1)
  for (k in 1:nt) { risk[k] <- ilogit(m + spread * z + d[k])
    difference[k] <- risk[k] - risk[1] }"),
  c(arms(smoking, treatments), list(r = smoking$events, n = smoking$n, n_own = nrow(own), r0 = own$events, n0 = own$n)),
  c("risk", "difference[2:4]"))

rows <- read.csv("data/shared_hazards.csv")
treatments <- c("Placebo", "X", "Y")
own <- rows[!is.na(rows$events), ]
hazards <- run(paste(common, contrasts, "for (i in 1:n_arms) { r[i] ~ dbin(icloglog(eta[i]), n[i]) }"),
  c(arms(own, treatments), differences(rows[is.na(rows$events), ], treatments), list(r = own$events, n = own$n)),
  c("d", "tau"))

rows <- read.csv("../../cases/files/means-and-differences.csv")
names(rows)[1:2] <- c("study", "treatment")
own <- rows[!is.na(rows$mean), ]
means <- run(paste(common, contrasts, "for (i in 1:n_arms) { x[i] ~ dnorm(eta[i], 1 / se[i]^2) }"),
  c(arms(own, 1:5), differences(rows[is.na(rows$mean), ], 1:5), list(x = own$mean, se = own$std.err)), c("d", "tau"))

writeLines(sprintf('{\n  "risks": {\n    %s\n  },\n  "hazards": {\n    %s\n  },\n  "means": {\n    %s\n  }\n}',
                   risks, hazards, means), "appraisal_references.json")
