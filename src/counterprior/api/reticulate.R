# The R half of the passage between R and counterprior; reticulate.py is the other, and runs this on import.

python <- function() reticulate::import("counterprior.api.reticulate")

refuse <- function(...) stop(..., call. = FALSE)

# ---- Into Python ----

# `place` names the argument, for messages.
for_python <- function(x, place) {
  if (is.function(x) && !inherits(x, "python.builtin.object")) {
    refuse(place, " is an R function, which counterprior cannot call. Fit the model in R, and give its draws.")
  }
  if (is.null(x) || inherits(x, "python.builtin.object")) return(x)
  if (is.language(x)) return(formula_text(x))
  if (holds_draws(x)) return(frame_for_python(draws_frame(x, place), place))
  if (is.data.frame(x)) return(frame_for_python(x, place))
  if (may_hold_draws(place) && is_list_of(x, is.numeric) && !is.null(names(x))) {
    return(list_for_python(x, place, variable_for_python))
  }
  if (may_hold_draws(place) && is.list(x) && is.object(x) && !inherits(x, "list")) {
    refuse(place, " is of class ", class(x)[1], ", which counterprior cannot read. Give a data frame, or a fit's draws.")
  }
  if (length(dim(x)) > 1) {
    if (length(dim(x)) == 2 && !is.null(colnames(x))) return(frame_for_python(as.data.frame(unclass(x)), place))
    if (!is.numeric(x)) refuse(place, " is a matrix of ", typeof(x), ". Give numbers, or a data frame.")
    return(if (may_hold_draws(place)) variable_for_python(x) else numbers(x, dim(x)))
  }
  if (is.list(x)) return(list_for_python(x, place))
  if (!is.atomic(x)) refuse(place, " is a ", class(x)[1], ", which counterprior cannot read.")
  labels <- names(x)
  values <- as.list(plain_vector(x))
  if (is.null(labels) && length(x) != 1) return(replace(values, is.na(x), list(NULL)))
  if (anyNA(x)) refuse(place, " is NA. Give a value, or NULL to leave it out.")
  if (is.null(labels)) values[[1]] else list_for_python(`names<-`(values, labels), place)
}

list_for_python <- function(x, place, convert = for_python) {
  labels <- names(x)
  if (!is.null(labels) && (anyNA(labels) || !all(nzchar(labels)) || anyDuplicated(labels))) {
    refuse(place, " has names that are empty or repeated. Give each element a name of its own.")
  }
  places <- if (is.null(labels)) rep(place, length(x)) else paste0(place, "$", labels)
  `names<-`(unname(Map(convert, unclass(x), places)), if (length(x)) labels)
}

is_list_of <- function(x, test) is.list(x) && length(x) > 0 && all(vapply(x, test, TRUE))

may_hold_draws <- function(place) {
  grepl("(^argument 1|^fit|^prior_draws|[$_]files|[$]posterior|log_prior|log_likelihood)$", place)
}

# A variable's draws, first axis first, as in extract() and sims.list. Its elements keep R's numbers.
variable_for_python <- function(x, place) {
  if (length(dim(x)) < 2) return(for_python(x, place))
  list(.r = "draws", values = numbers(x, if (length(x) == nrow(x)) nrow(x) else dim(x)))
}

# A one-sided formula quotes its right side: ~ normal(0, 1).
formula_text <- function(x) {
  if (inherits(x, "formula") && length(x) == 2) x <- x[[2]]
  enc2utf8(paste(trimws(deparse(x, width.cutoff = 500L, backtick = TRUE)), collapse = " "))
}

# Without its class, as write.csv() would show it.
plain_vector <- function(x) {
  if (is.character(x) || inherits(x, c("factor", "Date", "POSIXt", "integer64"))) {
    return(enc2utf8(as.character(x)))
  }
  as.vector(unclass(x))
}

numbers <- function(x, shape = length(x)) {
  list(.r = "numbers", bytes = writeBin(as.double(x), raw()), dim = as.list(as.integer(shape)))
}

frame_for_python <- function(x, place) {
  rows <- attr(x, "row.names")
  x <- plain_columns(x, place)
  list(
    .r = "frame",
    names = as.list(enc2utf8(names(x))),
    columns = unname(lapply(x, column_for_python)),
    rows = if (is.character(rows)) as.list(enc2utf8(rows))
  )
}

# Columns with one value in each row, as an .rds file is read.
plain_columns <- function(frame, place) {
  x <- lapply(as.list(frame), function(column) if (inherits(column, "POSIXlt")) as.POSIXct(column) else column)
  timed <- names(x)[vapply(x, inherits, TRUE, "Surv")]
  for (name in timed) {
    parts <- switch(attr(x[[name]], "type"), right = c("time", "status"), counting = c("start", "stop", "status"))
    if (is.null(parts)) next
    headers <- if (length(timed) == 1 && !any(parts %in% tolower(setdiff(names(x), name)))) parts else paste0(name, "_", parts)
    times <- unclass(x[[name]])
    x <- c(x[names(x) != name], `names<-`(lapply(seq_along(parts), function(each) times[, each]), headers))
  }
  measure <- if (identical(class(frame)[1], "escalc")) attr(x[["yi"]], "measure") # metafor's
  if (isTRUE(measure %in% c("OR", "RR", "IRR", "RD", "MD", "SMD")) && !"measure" %in% tolower(names(x))) {
    x$measure <- rep(measure, nrow(frame))
  }
  several <- vapply(x, function(column) is.list(column) || NCOL(column) > 1, TRUE)
  if (any(several)) {
    warning(place, ": columns with several values in a row were left out: ", toString(names(x)[several]), ".", call. = FALSE)
  }
  x[!several]
}

column_for_python <- function(x) {
  if (is.factor(x)) {
    x <- factor(x, levels = levels(x)) # a level that is NA becomes a missing value
    levels <- as.list(enc2utf8(levels(x)))
    return(list(.r = "factor", codes = numbers(as.integer(x)), levels = levels, ordered = is.ordered(x)))
  }
  values <- replace(plain_vector(x), as.vector(is.na(x)), NA)
  if (is.numeric(values)) return(numbers(values))
  levels <- unique(values[!is.na(values)])
  list(.r = "values", codes = numbers(match(values, levels)), levels = as.list(levels))
}

# An array of three dimensions is iteration by chain by variable, as in posterior, rstan and cmdstanr.
holds_draws <- function(x) {
  inherits(x, c("draws", "brmsfit", "stanfit", "CmdStanMCMC", "mcmc", "mcmc.list")) || length(dim(x)) == 3 ||
    is_list_of(x, is_jags_array)
}

# What jags.samples() gives for each variable: its own axes, then iteration and chain.
is_jags_array <- function(x) inherits(x, "mcarray")

draws_frame <- function(x, place) {
  if (is_jags_array(x)) x <- list(x)
  if (is_list_of(x, is_jags_array)) {
    loadNamespace("rjags")
    traces <- Filter(function(each) all(c("iteration", "chain") %in% names(dim(each))), x)
    if (!length(traces)) refuse(place, ' holds no draws. Monitor its variables with type = "trace".')
    x <- do.call(posterior::bind_draws, unname(lapply(traces, function(each) {
      posterior::as_draws_array(coda::as.mcmc.list(each))
    })))
  }
  if (inherits(x, "CmdStanMCMC")) x <- x$draws()
  if (inherits(x, "stanfit")) x <- rstan::extract(x, permuted = FALSE)
  if (!inherits(x, "brmsfit")) return(as.data.frame(posterior::as_draws_df(x)))
  loadNamespace("brms") # a fit that was read from a file finds its methods only then
  if (!identical(x$algorithm, "sampling")) {
    refuse(place, ' was fitted by "', x$algorithm, '", whose draws are not the posterior\'s. Fit it by sampling.')
  }
  draws <- as.data.frame(posterior::as_draws_df(x))
  if (identical(attr(x$prior, "sample_prior"), "only")) {
    if (place == "prior_draws") return(draws)
    refuse(place, " was sampled from the prior alone. Give it as prior_draws, beside the fit to the data.")
  }
  draws$log_lik <- rowSums(brms::log_lik(x))
  draws
}

# ---- Out of Python ----

from_python <- function(x) {
  if (!is.list(x) || inherits(x, "python.builtin.object")) return(x)
  if (is.null(x[[".r"]])) return(lapply(x, from_python))
  switch(x[[".r"]],
    "function" = r_function(x[["function"]]),
    frame = list2DF(`names<-`(lapply(x$columns, from_python), unlist(x$names))),
    array = if (length(x$dim) == 1) from_python(x$values) else array(from_python(x$values), unlist(x$dim)),
    vector = replace(rep(as.vector(NA, x$mode), length(x$known)), unlist(x$known), as.vector(unlist(x$values), x$mode))
  )
}

r_function <- function(target) {
  force(target)
  structure(class = c("counterprior_function", "function"), function(...) {
    given <- list(...)
    named <- if (is.null(names(given))) logical(length(given)) else nzchar(names(given))
    if (anyDuplicated(names(given)[named])) refuse("an argument is given twice.")
    places <- replace(sprintf("argument %d", seq_along(given)), named, names(given)[named])
    given <- `names<-`(Map(for_python, given, places), places)
    result <- from_python(python()$call(target, unname(given[!named]), if (any(named)) given[named]))
    if (is.null(result)) invisible() else result
  })
}

member <- function(x, name) from_python(python()$member(x, name))

# ---- Showing ----

draw <- function(x, ...) {
  grid::grid.newpage()
  grid::grid.raster(png::readPNG(python()$picture(x)))
  invisible(x)
}

# Punctuation as character references. A backslash would not do: R Markdown reads \( as the start of mathematics.
as_text <- function(sentence) {
  marks <- gregexpr("[!-/:-@\\[-`{-~[:cntrl:]]", sentence, perl = TRUE)
  regmatches(sentence, marks) <- lapply(regmatches(sentence, marks), function(found) {
    sprintf("&#%d;", vapply(found, utf8ToInt, 0L))
  })
  sentence
}

# A web page gets the report's first page. Any other format gets the summary and the warnings.
knit_result <- function(x, ...) {
  if (knitr::is_html_output(excludes = c("markdown", "gfm", "epub"))) {
    return(knitr::asis_output(paste0("\n\n````````{=html}\n", x$`_repr_html_`(), "\n````````\n\n")))
  }
  paragraphs <- c(paste(unlist(x$summary), collapse = " "), sprintf("Warning: %s", unlist(x$warnings)))
  knitr::asis_output(paste0("\n\n", paste0(vapply(paragraphs, as_text, ""), "\n\n", collapse = "")))
}

result <- "counterprior.api.result.Result"
prior <- "counterprior.distributions.base.Plots"

for (class in c("counterprior.api.reticulate.Module", "counterprior.models.base.Fit", result, prior)) {
  registerS3method("$", class, member)
}
for (class in c("counterprior.api.reticulate.Module", result)) registerS3method("[[", class, member)
for (class in c(result, prior)) registerS3method("plot", class, function(x, ...) draw(x$plot(...)))
registerS3method("print", "counterprior.report.figures.canvas.Page", draw)
registerS3method("print", "counterprior_function", function(x, ...) {
  writeLines(python()$help_of(environment(x)$target))
  invisible(x)
})
if (requireNamespace("knitr", quietly = TRUE)) {
  registerS3method("knit_print", result, knit_result, envir = asNamespace("knitr"))
}
