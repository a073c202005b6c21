//! LLVM's spelling of flags, in front of clap: `-flag` is `--flag`.

use std::ffi::OsString;

use crate::Context;

/// Parses the context's command line. `Err` holds the exit status, once help or an error has been printed.
pub fn parse_flags<T: clap::Parser>(cx: &mut Context<'_>) -> Result<T, u8> {
    let command = T::command().args_override_self(true);
    let args = with_double_dashes(&command, cx.args);
    let parsed = command.try_get_matches_from(args).and_then(|mut matches| T::from_arg_matches_mut(&mut matches));
    parsed.map_err(|error| {
        let stream = if error.use_stderr() { &mut *cx.stderr } else { &mut *cx.stdout };
        // A closed stream leaves nobody to tell.
        let _ = write!(stream, "{error}");
        u8::from(error.use_stderr())
    })
}

/// The arguments with each `-flag` of the command respelled as `--flag`.
pub fn with_double_dashes(command: &clap::Command, args: &[OsString]) -> Vec<OsString> {
    let is_long = |name: &[u8]| {
        let longs =
            command.get_arguments().flat_map(|arg| arg.get_all_aliases().into_iter().flatten().chain(arg.get_long()));
        longs.chain(["help", "version"]).any(|long| long.as_bytes() == name)
    };
    let flags = args.iter().position(|arg| arg == "--").unwrap_or(args.len());
    let respell = |(at, arg): (usize, &OsString)| {
        let name = arg.as_encoded_bytes().strip_prefix(b"-").and_then(|rest| rest.split(|&byte| byte == b'=').next());
        let mut respelled = OsString::from(if at < flags && name.is_some_and(is_long) { "-" } else { "" });
        respelled.push(arg);
        respelled
    };
    args.iter().enumerate().map(respell).collect()
}
