# Writes the files in this folder from made-up patients: Rscript make.R (R 4.5, haven, foreign, survival).
library(haven)
set.seed(1)
n <- 60
arm <- rep(1:2, n / 2)
grades <- c("Bedridden", "Walks with help", "Walks alone", "Runs")
grade <- pmin(4, sample(1:3, n, TRUE) + (arm == 1) * rbinom(n, 1, 0.6))
dead <- rbinom(n, 1, c(0.4, 0.7)[arm]) == 1
pain <- replace(sample(0:10, n, TRUE), c(3, 8), NA)
clean <- data.frame(
  id = sprintf("PT-%04d", 1:n), arm = c("Café extract", "Placebo")[arm], status = ifelse(dead, "Dead", "Alive"),
  months = round(ifelse(dead, runif(n, 1, 20), runif(n, 15, 30)), 1), pain = pain, grade = grades[grade],
  dose = sample(c(5, 10, 40), n, TRUE)
)
write.csv(clean, "clean.csv", row.names = FALSE, na = "", quote = FALSE)

ends <- c("No pain" = 0, "Worst pain" = 10)
coded <- clean
coded$arm <- labelled(arm, c("Café extract" = 1L, Placebo = 2L))
coded$status <- labelled(2 - dead, c(Dead = 1, Alive = 2))
coded$grade <- labelled(grade, setNames(1:4, grades))
with_pain <- function(values) replace(coded, "pain", list(values))
spss <- with_pain(labelled_spss(replace(pain, c(3, 8), c(99, -9)), ends, na_values = 99, na_range = c(-9, -7)))
write_sav(spss, "haven.sav")
write_sav(spss, "haven.zsav", compress = "zsav")
saveRDS(tibble::as_tibble(spss), "haven.rds")
write_dta(with_pain(labelled(replace(pain, c(3, 8), tagged_na("a", "b")), c(ends, Asleep = tagged_na("a")))), "haven.dta")
sas <- replace(clean, "pain", list(replace(pain, c(3, 8), tagged_na("A", "Z"))))
write_xpt(sas, "haven.xpt", version = 5, name = "ADSL")

factors <- transform(
  clean, arm = factor(arm), status = factor(status), dose = factor(dose), grade = ordered(grade, grades)
)
saveRDS(factors, "factors.rds", compress = "xz")
patients <- factors
sites <- data.frame(site = 1:3, opened = as.Date("2020-03-01") + 0:2, large = c(TRUE, NA, FALSE))
many <- 1:1e9
helper <- function(x) x + 1
save(patients, sites, many, helper, file = "several.RData")
save(patients, many, file = "one.rda", compress = "bzip2", version = 3)
timed <- factors[c("id", "arm")]
timed$os <- survival::Surv(clean$months, dead)
saveRDS(timed, "surv.rds", version = 2)
foreign::write.dta(transform(factors, arm = factor(iconv(arm, "UTF-8", "ASCII", "e"))), "foreign.dta")
saveRDS(cbind(cost_a = 1:30 + 0.5, cost_b = 30:1), "matrix.rds")
