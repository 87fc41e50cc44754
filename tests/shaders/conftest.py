def pytest_configure(config):
    # An installed pumice has done this already, through its entry point.
    config.pluginmanager.import_plugin("pumice.pytest_plugin")
