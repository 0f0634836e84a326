"""From a benchmark's rows to the manual: the list of benchmarks, their stored results, and the pages' figures."""
