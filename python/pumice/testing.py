"""Runs shader files that are their own tests, as `pumice test` does."""

from pumice._core import TestCase, TestResult, TestRunner, find_tests, junit_xml, summarize_tests

__all__ = ["TestCase", "TestResult", "TestRunner", "find_tests", "junit_xml", "summarize_tests"]
