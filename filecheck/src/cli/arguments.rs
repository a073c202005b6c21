//! Arguments from elsewhere than the command line: `FILECHECK_OPTS` and `@file`.

use std::borrow::Cow;
use std::ffi::OsString;

use tool::Context;

/// How many response files are read, so that one which names itself is an error.
const MAX_RESPONSE_FILES: usize = 100;

/// The whole argument list, the program's name first.
pub(super) fn gather<'a>(cx: &Context<'a>) -> Result<Cow<'a, [OsString]>, String> {
    let mut args = Cow::Borrowed(cx.args);
    let first = args.len().min(1);
    if let Some(extra) = cx.var("FILECHECK_OPTS") {
        args.to_mut().splice(first..first, words(&extra.to_string_lossy()));
    }
    let (mut at, mut files) = (first, 0);
    while let Some(arg) = args.get(at) {
        let name = arg.to_str().and_then(|arg| arg.strip_prefix('@'));
        // An argument that names no file is an ordinary one.
        let Some(text) = name.and_then(|name| std::fs::read(cx.path(name)).ok()) else {
            at += 1;
            continue;
        };
        files += 1;
        if files > MAX_RESPONSE_FILES {
            return Err(format!("recursive expansion of: '{}'", name.unwrap_or_default()));
        }
        args.to_mut().splice(at..=at, words(String::from_utf8_lossy(&text).trim_start_matches('\u{feff}')));
    }
    Ok(args)
}

/// Splits at white space outside quotes. A backslash escapes any character, even inside them.
fn words(text: &str) -> Vec<OsString> {
    let (mut words, mut quote, mut characters) = (vec![String::new()], None, text.chars());
    while let Some(character) = characters.next() {
        let last = words.len() - 1;
        match character {
            '\\' => words[last].push(characters.next().unwrap_or('\\')),
            '"' | '\'' if quote.is_none() => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            _ if quote.is_none() && character.is_ascii_whitespace() => words.push(String::new()),
            _ => words[last].push(character),
        }
    }
    words.into_iter().filter(|word| !word.is_empty()).map(OsString::from).collect()
}
