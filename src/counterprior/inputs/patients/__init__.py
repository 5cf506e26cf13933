"""Tables with a row for each patient: their headers, their codes, and patients who appear twice."""
