//! The commands that the shell carries out itself.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Fault, Shell, stage};
use crate::files::real;
use crate::platform::Resource;
use crate::text::repr;

/// Takes the arguments after the name, and gives the complaints that make it fail.
pub type Builtin = fn(&mut Shell, &[OsString]) -> Result<String, Fault>;

pub fn find(name: &str) -> Option<Builtin> {
    Some(match name {
        ":" => |_, _| Ok(String::new()),
        "cd" => |shell, args| change_folder(shell, only_argument("cd", args)?),
        "pushd" => pushd,
        "popd" => popd,
        "export" => export,
        "mkdir" => mkdir,
        "rm" => rm,
        "umask" => umask,
        "ulimit" => ulimit,
        _ => return None,
    })
}

fn refuse<T>(message: impl Into<String>) -> Result<T, Fault> {
    Err(Fault::Refused(message.into()))
}

fn only_argument<'a>(name: &str, args: &'a [OsString]) -> Result<&'a OsString, Fault> {
    match args {
        [arg] => Ok(arg),
        _ => refuse(format!("'{name}' supports only one argument")),
    }
}

/// The folder need not exist yet: it is the next program that cannot start without it.
fn change_folder(shell: &mut Shell, folder: &OsString) -> Result<String, Fault> {
    shell.cwd = if Path::new(folder).is_absolute() { folder.into() } else { real(&shell.cwd.join(folder)) };
    shell.has_moved = true;
    Ok(String::new())
}

fn pushd(shell: &mut Shell, args: &[OsString]) -> Result<String, Fault> {
    let folder = only_argument("pushd", args)?;
    shell.folders.push(shell.cwd.clone());
    change_folder(shell, folder)
}

fn popd(shell: &mut Shell, args: &[OsString]) -> Result<String, Fault> {
    if !args.is_empty() {
        return refuse("'popd' does not support arguments");
    }
    shell.cwd = shell.folders.pop().map_or_else(|| refuse("popd: directory stack empty"), Ok)?;
    Ok(String::new())
}

fn export(shell: &mut Shell, args: &[OsString]) -> Result<String, Fault> {
    stage::assign(&mut shell.env, &mut [only_argument("export", args)?.clone()].into());
    Ok(String::new())
}

/// The flag letters, which may stand anywhere, and the operands as paths.
fn flags_and_paths(shell: &Shell, name: &str, args: &[OsString], known: &str) -> Result<(String, Vec<PathBuf>), Fault> {
    let (mut flags, mut paths, mut only_operands) = (String::new(), Vec::new(), false);
    for arg in args {
        match arg.to_str().and_then(|arg| arg.strip_prefix('-')).filter(|rest| !only_operands && !rest.is_empty()) {
            // An empty operand must not come to mean the working directory.
            None if arg.is_empty() => {}
            None => paths.push(shell.cwd.join(arg)),
            Some("-") => only_operands = true,
            Some(letters) => {
                if let Some(unknown) = letters.chars().find(|&letter| !known.contains(letter)) {
                    let flag = if unknown == '-' { letters.into() } else { unknown.to_string() };
                    return refuse(format!("Unsupported: '{name}':  option -{flag} not recognized"));
                }
                flags += letters;
            }
        }
    }
    if paths.is_empty() { refuse(format!("Error: '{name}' is missing an operand")) } else { Ok((flags, paths)) }
}

fn complaint(name: &str, path: &Path, result: io::Result<()>) -> Option<String> {
    result.err().map(|error| format!("Error: '{name}' command failed, {error}: {}\n", repr(path)))
}

fn mkdir(shell: &mut Shell, args: &[OsString]) -> Result<String, Fault> {
    let (flags, paths) = flags_and_paths(shell, "mkdir", args, "p")?;
    let create = |path: &PathBuf| {
        let created = fs::DirBuilder::new().recursive(flags.contains('p')).create(path);
        complaint("mkdir", path, created).filter(|_| !path.is_dir())
    };
    Ok(paths.iter().filter_map(create).collect())
}

fn rm(shell: &mut Shell, args: &[OsString]) -> Result<String, Fault> {
    let (flags, paths) = flags_and_paths(shell, "rm", args, "frR")?;
    let remove = |path: &PathBuf| match fs::symlink_metadata(path) {
        Err(_) if flags.contains('f') => None,
        Ok(found) if found.is_dir() && !flags.contains(['r', 'R']) => {
            Some(format!("Error: {} is a directory\n", path.display()))
        }
        Ok(found) if found.is_dir() => complaint("rm", path, fs::remove_dir_all(path)),
        _ => complaint("rm", path, fs::remove_file(path)),
    };
    Ok(paths.iter().filter_map(remove).collect())
}

fn number(name: &str, text: &OsString, radix: u32) -> Result<u64, Fault> {
    u64::from_str_radix(&text.to_string_lossy(), radix)
        .or_else(|_| refuse(format!("Error: '{name}': invalid literal for int() with base {radix}: {}", repr(text))))
}

fn umask(shell: &mut Shell, args: &[OsString]) -> Result<String, Fault> {
    shell.limits.umask = Some(number("umask", only_argument("umask", args)?, 8)? as u32);
    Ok(String::new())
}

fn ulimit(shell: &mut Shell, args: &[OsString]) -> Result<String, Fault> {
    let [flag, limit] = args else { return refuse("'ulimit' requires two arguments") };
    let limit = if limit == "unlimited" { None } else { Some(number("ulimit", limit, 10)?) };
    let (resource, unit) = match &*flag.to_string_lossy() {
        "-v" => (Resource::AddressSpace, 1024),
        "-s" => (Resource::Stack, 1024),
        "-n" => (Resource::OpenFiles, 1),
        "-f" => (Resource::FileSize, 1),
        other => return refuse(format!("'ulimit' does not support option: {other}")),
    };
    shell.limits.resources.retain(|(earlier, _)| *earlier != resource);
    shell.limits.resources.push((resource, limit.map(|limit| limit.saturating_mul(unit))));
    Ok(String::new())
}

/// What `echo` prints, given its name and arguments. Its only flags are `-n` and `-e`, each a word of its own.
pub fn echo(args: &[OsString]) -> Vec<u8> {
    let (flags, words) = args[1..].split_at(args[1..].iter().take_while(|arg| *arg == "-n" || *arg == "-e").count());
    let has = |flag: &str| flags.iter().any(|given| given == flag);
    let spell = |word: &OsString| match has("-e") {
        true => unescape(&word.to_string_lossy()).into_bytes(),
        false => word.as_encoded_bytes().to_vec(),
    };
    let mut text = words.iter().map(spell).collect::<Vec<_>>().join(&b' ');
    text.extend((!has("-n")).then_some(b'\n'));
    text
}

/// Python's string escapes. An unknown one stays as it is.
fn unescape(mut text: &str) -> String {
    let mut result = String::new();
    while let Some((before, rest)) = text.split_once('\\') {
        let coded = |skip: usize, most: usize, radix| {
            let digits = rest[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
            Some((char::from_u32(u32::from_str_radix(&rest[skip..skip + digits], radix).ok()?)?, skip + digits))
        };
        let escape = rest.chars().next().and_then(|letter| match letter {
            'x' => coded(1, 2, 16),
            'u' => coded(1, 4, 16),
            'U' => coded(1, 8, 16),
            '0'..='7' => coded(0, 3, 8),
            _ => r#"\'"abfnrtv"#.find(letter).map(|at| (b"\\'\"\x07\x08\x0c\n\r\t\x0b"[at] as char, 1)),
        });
        let (c, length) = escape.unwrap_or(('\\', 0));
        result += before;
        result.push(c);
        text = &rest[length..];
    }
    result + text
}
