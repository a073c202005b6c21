//! Checks text against FileCheck directives.
