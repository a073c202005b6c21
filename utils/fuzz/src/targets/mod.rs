//! The workspace's parsers as targets.

mod amdgpu;
mod checks;
mod scripts;

use std::ffi::OsString;

use crate::Target;

/// Every target.
pub const TARGETS: &[Target] = &[
    checks::CHECKS,
    scripts::SCRIPT,
    scripts::BOOLEAN,
    scripts::UPDATE,
    amdgpu::IR,
    amdgpu::ASSEMBLY,
    amdgpu::MACHINE_CODE,
    amdgpu::CODE_OBJECT,
];

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

/// Runs a tool on standard input. Gives its complaint if it fails, which it must not do in silence.
fn call(tool: tool::Tool, args: &[&str], flags: &[String], mut stdin: &[u8]) -> String {
    let args: Vec<OsString> = args.iter().map(Into::into).chain(flags.iter().map(Into::into)).collect();
    let mut stderr = Vec::new();
    let status = tool(&mut tool::Context {
        args: &args,
        env: &tool::Environment::new(),
        cwd: "".as_ref(),
        stdin: &mut stdin,
        stdout: &mut std::io::sink(),
        stderr: &mut stderr,
        owns_process: false,
    });
    assert!(status == 0 || !stderr.is_empty(), "exit status {status} without a message");
    stderr.truncate(if status == 0 { 0 } else { 1000 });
    String::from_utf8_lossy(&stderr).into_owned()
}
