fn main() -> std::process::ExitCode {
    #[cfg(feature = "update-checks")]
    return tool::main(|cx| lit_runner::run_with_updater(cx, update_checks::update_failed_test));
    #[cfg(not(feature = "update-checks"))]
    tool::main(lit_runner::run)
}
