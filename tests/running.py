from instability.book.execute import execute_notebooks, started_kernels


def run_notebooks(targets, parameters, kernels):
    with started_kernels(kernels) as started:
        execute_notebooks(targets, parameters, started)
