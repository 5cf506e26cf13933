# Run by test_from_r.py, in a folder that holds the guide's code.

refused <- function(call, words) grepl(words, tryCatch({ call; "" }, error = conditionMessage))
same <- function(one, other, table = "posterior") isTRUE(all.equal(one$table(table), other$table(table)))
as_file <- function(frame) {
  write.csv(frame, path <- tempfile(fileext = ".csv"), row.names = FALSE)
  path
}

# In place of the guide's brms fit: the exact posterior of an estimate of -6 with SE 2, under normal(0, 3).
set.seed(2)
b <- rnorm(4000, -6 * 9 / 13, sqrt(36 / 13))
fit <- posterior::draws_array(
  b_armDrug = b, lprior = dnorm(b, 0, 3, log = TRUE), log_lik = dnorm(-6, b, 2, log = TRUE), .nchains = 4
)
source("guide.R", print.eval = TRUE)
adjusted$save("adjusted.json")

# The guide's numbers, against closed forms and lm().
se <- log(1.01 / 0.75) / (2 * qnorm(0.975))
flat <- subset(chances, title == "Any benefit" & prior == "Flat")
stopifnot(
  abs(flat$probability - pnorm(-log(0.87) / se)) < 1e-3,
  abs(checked$table("posterior")$mean - c(-6 * 9 / 13, -3)) < 0.1,
  abs(mean(draws$effect) - coef(lm(change ~ arm + baseline, trial))[["armDrug"]]) < 0.5
)

# Tables are plain.
for (name in names(result$tables)) {
  table <- result$table(name)
  stopifnot(identical(class(table), "data.frame"), vapply(table, is.atomic, TRUE), nrow(table) > 0)
}
stopifnot(is.na(chances$note), is.logical(chances$reliable))

# Every form of draws keeps its chains and its order, which the diagnostics show.
quick <- list(run = FALSE)
from_file <- cp$draws(as_file(posterior::as_draws_df(fit)), checks = quick)
forms <- list(posterior::as_draws_df, posterior::as_draws_matrix, posterior::as_draws_list, identity, unclass)
for (form in forms) {
  given <- cp$draws(form(fit), checks = quick)
  stopifnot(same(given, from_file), same(given, from_file, "convergence"))
}

# A list of variables, as from extract() or sims.list, counts its elements as R does.
variables <- list(b = cbind(b), theta = outer(b, 1:3), S = outer(b, matrix(1:4, 2)), lprior = dnorm(b, 0, 3, log = TRUE))
colnames(variables$theta) <- c("p", "q", "r")
means <- function(...) with(cp$draws(..., checks = quick)$table("posterior"), setNames(mean, quantity))
stopifnot(
  all.equal(means(variables, variables = c("b", "theta[1]", "S[1,2]")), c(b = 1, "theta[1]" = 1, "S[1,2]" = 3) * mean(b)),
  all.equal(means(outer(b, 1:2)), c("x[1]" = 1, "x[2]" = 2) * mean(b)),
  refused(cp$draws(lm(change ~ arm, trial)), "of class lm")
)
if (requireNamespace("rjags", quietly = TRUE)) {
  code <- textConnection("model { for (i in 1:3) { m[i] ~ dnorm(i, 100) } \n s ~ dnorm(9, 100) }")
  seeds <- lapply(1:2, function(i) list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = i))
  jags <- rjags::jags.model(code, inits = seeds, n.chains = 2, quiet = TRUE)
  samples <- rjags::jags.samples(jags, c("m", "s"), 500, progress.bar = "none")
  stopifnot(all.equal(means(samples), setNames(c(apply(samples$m, 1, mean), mean(samples$s)), c(sprintf("m[%d]", 1:3), "s"))))
}

# A column of Surv() is its time and status, and other matrices are left out.
if (requireNamespace("survival", quietly = TRUE)) {
  timed <- data.frame(arm = trial$arm, time = rexp(80), status = rbinom(80, 1, 0.7))
  packed <- data.frame(arm = timed$arm, os = survival::Surv(timed$time, timed$status))
  packed$basis <- poly(trial$baseline, 2)
  follow <- function(data) cp$survival(data, likelihoods = "exponential()", priors = "flat()", checks = quick)
  stopifnot(same(suppressWarnings(follow(packed)), follow(timed)))
  stopifnot(grepl("left out: basis", tryCatch(follow(packed), warning = conditionMessage)))
}

# What metafor's escalc() gives knows its measure.
effects <- data.frame(yi = c(-0.4, -0.3, 0.1), vi = c(0.1, 0.05, 0.08))
escalc <- structure(effects, class = c("escalc", "data.frame"))
attr(escalc$yi, "measure") <- "RR"
pool <- function(...) cp$meta(..., effects = "common", checks = quick)
stopifnot(identical(pool(escalc)$summary, pool(effects, measure = "RR")$summary))

# A question's answer is R.
studies <- data.frame(study = c(1, 1, 2, 2), arm = c("Placebo", "Drug"), k = c(9, 4, 8, 5), n = 30)
stopifnot(refused(cp$meta(studies), 'give columns = list\\(events = "k"\\)'))
stopifnot(length(cp$meta(studies, columns = list(events = "k"), effects = "common", checks = quick)$summary) > 0)

# Missing values of every type, in a tibble with dates.
patients <- tibble::tibble(
  arm = trial$arm, change = trial$change, seen = as.Date("2020-01-01") + c(NA, 1:79),
  age = replace(sample(40:80, 80, TRUE), 2, NA), smoker = replace(runif(80) < 0.4, 3:4, NA),
  sex = replace(sample(c("female", "male"), 80, TRUE), 5, NA)
)
regress <- function(data, formula, ..., likelihoods = "normal()") {
  cp$regression(data, formula, ..., better = "lower", priors = ~ normal(0, 10), likelihoods = likelihoods, checks = quick)
}
model <- "change ~ arm + age + smoker + sex"
stopifnot(same(regress(patients, as.formula(model), seed = 1, margin = NULL), regress(as_file(patients), model, seed = 1L)))

# An order that the labels do not show, and numbers that are labels.
patients$grade <- cut(patients$change, c(-Inf, -8, 0, Inf), c("red", "amber", "green"), ordered_result = TRUE)
patients$band <- factor(rep(c(1, 2, 10), length.out = 80))
ordinal <- function(...) regress(..., likelihoods = "ordinal()")
stopifnot(same(
  ordinal(patients, grade ~ arm + band),
  ordinal(as_file(patients), "grade ~ arm + factor(band)", levels = list(grade = c("red", "amber", "green")))
))

# A matrix keeps its rows, and one name is a list of names.
design <- cbind(1, c(0, 1, 2))
line <- cp$linear(c("a", "b"), design, c(1, 3, 5), c(1, 1, 1), priors = list(Flat = c(a = "flat()", b = "flat()")))
stopifnot(all.equal(line$table("posterior")$mean, c(1, 2)))
stopifnot("risk > 0.2" %in% cp$single_arm(12, 40, probabilities = "risk > 0.2")$table("probability")$statement)

stopifnot(
  refused(cp$single_arm(12, 40, level = NA), "level is NA"),
  refused(cp$single_arm(12, 40, priors = c(A = "flat()", A = "beta(2, 2)")), "repeated"),
  refused(cp$draws(cbind(as.data.frame(posterior::as_draws_df(fit)), .log_weight = b)), "weighted"),
  refused(reticulate::py_call(reticulate::py_get_attr(cp, "single_arm"), 12, 40), "would lose missing values")
)

for (format in c("html_document", "word_document")) rmarkdown::render("page.Rmd", format, quiet = TRUE)
