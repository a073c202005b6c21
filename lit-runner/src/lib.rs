//! Discovers and runs lit test suites.
