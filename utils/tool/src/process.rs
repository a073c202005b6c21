//! A tool as a whole process. Most runs take about a millisecond, so starting is a large part of the work.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use crate::{Context, Tool};

/// Runs a tool as the whole process.
pub fn main(tool: Tool) -> ExitCode {
    ExitCode::from(run(tool))
}

/// Defines the entry point of a program that runs `$tool`, in a crate that begins with
/// `#![cfg_attr(all(target_os = "linux", target_env = "gnu"), no_main)]`.
///
/// This skips Rust's own start-up, which reads `/proc/self/maps` and installs handlers only to be able to name a stack
/// overflow. It suits the tools that are called most, none of which recurses without a limit.
#[macro_export]
macro_rules! lean_main {
    ($tool:path) => {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        #[unsafe(no_mangle)]
        extern "C" fn main() -> ::std::ffi::c_int {
            $crate::bare_main($tool).into()
        }

        #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
        fn main() -> ::std::process::ExitCode {
            $crate::main($tool)
        }
    };
}

/// The part of Rust's start-up and exit that [`lean_main`] keeps.
#[doc(hidden)]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn bare_main(tool: Tool) -> u8 {
    // SAFETY: ignoring a signal runs no code. A closed pipe then is an error that the tool sees.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    run(tool)
}

fn run(tool: Tool) -> u8 {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    prepare_heap();
    let args: Vec<_> = std::env::args_os().collect();
    let mut stdout = io::stdout();
    let status = tool(&mut Context {
        args: &args,
        env: &std::mem::ManuallyDrop::new(std::env::vars_os().collect()),
        cwd: Path::new(""),
        stdin: &mut io::stdin(),
        stdout: &mut stdout,
        stderr: &mut io::stderr(),
        owns_process: true,
    });
    // A tool that cares about the outcome has flushed already.
    let _ = io::Write::flush(&mut stdout);
    status
}

/// Arranges for the heap to go on in huge pages once it outgrows a few small ones.
///
/// Touching a fresh 4 KB page is a fault, and in a virtual machine a few dozen of those cost as much as clearing a
/// 2 MB page. All of this is advice: where any of it is refused, the heap works as usual.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn prepare_heap() {
    const HUGE_PAGE: usize = 2 << 20;
    /// As much as a small run needs.
    const SMALL_PAGES: usize = 96 << 10;
    /// Address space only, until it is touched.
    const RESERVE: i32 = 64 << 20;
    /// Blocks from this size on get a mapping of their own, which grows without being copied.
    const OWN_MAPPING: i32 = 8 << 20;
    // SAFETY: no memory is read or written, and `MADV_HUGEPAGE` leaves contents as they are.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, OWN_MAPPING);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * RESERVE);
        libc::mallopt(libc::M_TOP_PAD, RESERVE);
        // A block that is never used or freed brings the top of the heap to just under a huge page's boundary.
        let top = libc::malloc(1 << 10).addr() + (1 << 10);
        let boundary = (top + HUGE_PAGE).next_multiple_of(HUGE_PAGE);
        let filler = std::hint::black_box(libc::malloc(boundary - SMALL_PAGES - top));
        libc::madvise(filler.with_addr(boundary), RESERVE as usize - HUGE_PAGE, libc::MADV_HUGEPAGE);
        libc::mallopt(libc::M_TOP_PAD, HUGE_PAGE as i32);
    }
}
