//! Links release builds statically on Linux with glibc, where loading shared libraries takes longer than a typical
//! FileCheck call does.
//!
//! `-C target-feature=+crt-static` would have to come from the user's configuration, and without `--target` it breaks
//! procedural macros. A build script can only add linker arguments, after rustc has already asked for `-lc` and the
//! rest as shared libraries. So it puts a folder first on the search path in which those names are linker scripts that
//! lead to the archives. If a trial program cannot be linked and run that way, linking stays as usual.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// `WAVELIT_LINK=dynamic` turns static linking off.
const SWITCH: &str = "WAVELIT_LINK";

/// What the standard library links to.
const LIBRARIES: [&str; 7] = ["c", "dl", "gcc_s", "m", "pthread", "rt", "util"];
const ARCHIVES: [&str; 7] = ["libc.a", "libm.a", "libpthread.a", "libdl.a", "librt.a", "libgcc.a", "libgcc_eh.a"];

/// Uses what is most likely to break: threads, unwinding and the mathematics library.
const TRIAL: &str = "fn main() {
    let thread = std::thread::spawn(|| assert!((std::env::args().count() as f64).sin() > 2.));
    assert!(thread.join().is_err());
}";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed={SWITCH}");
    match variable(SWITCH).as_str() {
        "" | "static" if is_suitable() => match static_arguments() {
            Some(arguments) => arguments.iter().for_each(|argument| println!("cargo::rustc-link-arg-bins={argument}")),
            None => println!("cargo::warning=no static C library can be used, so the programs will start more slowly"),
        },
        "" | "static" | "dynamic" => {}
        other => println!("cargo::error={SWITCH} is '{other}', but must be 'static' or 'dynamic'"),
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn is_suitable() -> bool {
    variable("PROFILE") == "release"
        && variable("CARGO_CFG_TARGET_OS") == "linux"
        && variable("CARGO_CFG_TARGET_ENV") == "gnu"
        && variable("HOST") == variable("TARGET")
        && !variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
}

/// Linker arguments that have been seen to give a working static program.
fn static_arguments() -> Option<Vec<String>> {
    let folder = PathBuf::from(env::var_os("OUT_DIR")?);
    let linker = env::var("RUSTC_LINKER").unwrap_or_else(|_| "cc".into());
    let archives = ARCHIVES.iter().map(|name| locate(&linker, name)).collect::<Option<String>>()?;
    for name in LIBRARIES {
        fs::write(folder.join(format!("lib{name}.so")), format!("GROUP({archives})\n")).ok()?;
    }
    let arguments = vec![
        format!("-L{}", folder.to_str()?),
        "-static".into(),
        // At a fixed address there is nothing to relocate.
        "-no-pie".into(),
        // The standard library refers to this weakly, and without it forks to start a program in another folder.
        "-Wl,-u,posix_spawn_file_actions_addchdir_np".into(),
    ];
    // A file that is written rather than mapped stays in memory in large pieces, and its program then starts a tenth
    // sooner, as a copy of it would. Only some linkers know this.
    let written = [&arguments[..], &["-Wl,--no-mmap-output-file".into()]].concat();
    [written, arguments].into_iter().find(|arguments| passes_trial(&folder, &linker, arguments) == Some(true))
}

/// An archive's path, quoted for a linker script.
fn locate(linker: &str, name: &str) -> Option<String> {
    let output = Command::new(linker).arg(format!("-print-file-name={name}")).output().ok()?;
    let path = str::from_utf8(&output.stdout).ok()?.trim_end();
    Path::new(path).is_file().then(|| format!(" \"{path}\" "))
}

fn passes_trial(folder: &Path, linker: &str, arguments: &[String]) -> Option<bool> {
    let (source, program) = (folder.join("trial.rs"), folder.join("trial"));
    fs::write(&source, TRIAL).ok()?;
    let mut rustc = Command::new(env::var_os("RUSTC")?);
    rustc.arg(&source).arg("-o").arg(&program).arg(format!("-Clinker={linker}"));
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.arg("-Cpanic=unwind").args(arguments.iter().map(|argument| format!("-Clink-arg={argument}")));
    Some(rustc.output().ok()?.status.success() && Command::new(program).output().ok()?.status.success())
}
