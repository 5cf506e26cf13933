"""An analysis uses one BLAS thread, and leaves the caller's setting as it was."""

from threadpoolctl import threadpool_info, threadpool_limits

import counterprior


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_callers_blas_threads_are_restored():
    seen = set()

    def utility(draws):
        seen.update(() if seen else blas_threads())
        return {"treat": -draws["effect"], "wait": 0 * draws["effect"]}

    counterprior.trial("HR 0.8 (95% CI 0.7 to 0.9)")  # loads every BLAS that is used
    with threadpool_limits(2, user_api="blas"):
        before = blas_threads()
        counterprior.trial("HR 0.8 (95% CI 0.7 to 0.9)", decision={"utility": utility})
        assert seen <= {1} and blas_threads() == before
