//! Small jobs on strings: quoting as lit's messages spell it, and placeholders.

use std::borrow::Cow;

/// What a web page or a word processor puts in place of a space.
pub const NO_BREAK_SPACES: [char; 3] = ['\u{a0}', '\u{2007}', '\u{202f}'];

/// A word as a POSIX shell would need it.
pub fn shell_quote(word: &str) -> Cow<'_, str> {
    if !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_@%+=:,./-".contains(&byte)) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r#"'"'"'"#)).into()
}

/// A string as Python prints it in a message, with what cannot be seen spelled out.
pub fn repr(text: impl AsRef<std::ffi::OsStr>) -> String {
    let spell = |c: char| match c {
        '\\' | '\n' | '\r' | '\t' => c.escape_default().to_string(),
        '\0'..='\x1f' | '\x7f'..='\u{a0}' | '\u{ad}' => format!(r"\x{:02x}", c as u32),
        '\u{2000}'..='\u{200f}' | '\u{2028}'..='\u{202f}' | '\u{2060}' | '\u{feff}' => format!(r"\u{:04x}", c as u32),
        _ => c.to_string(),
    };
    let text: String = text.as_ref().to_string_lossy().chars().map(spell).collect();
    if text.contains('\'') && !text.contains('"') {
        return format!("\"{text}\"");
    }
    format!("'{}'", text.replace('\'', r"\'"))
}

/// Replaces each `OPENING NAME }`, such as `%{param:NAME}`, by what `value` makes of NAME.
pub fn replace_braced<E>(
    text: &str,
    opening: &str,
    mut value: impl FnMut(&str) -> Result<String, E>,
) -> Result<String, E> {
    let mut result = String::new();
    let mut rest = text;
    while let Some((before, (name, after))) = rest.split_once(opening).and_then(|(a, b)| Some((a, b.split_once('}')?)))
    {
        result.extend([before, &value(name)?]);
        rest = after;
    }
    Ok(result + rest)
}

/// A path in a suite as Python prints the tuple of its parts.
pub fn tuple(path: &str) -> String {
    let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).map(repr).collect();
    format!("({}{})", parts.join(", "), if parts.len() == 1 { "," } else { "" })
}
