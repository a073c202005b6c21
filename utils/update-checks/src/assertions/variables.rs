//! Replaces values by FileCheck variables: a definition where a value first appears, and uses after that.
//!
//! Local variables last for a function. The others last for the file, but only for the RUN lines that have the prefix
//! under which they were defined, so each prefix has a table.

use rustc_hash::{FxHashMap, FxHashSet};

use super::stable::{self, Outline};
use super::values::{Lexicon, Space, Spelling, Value};
use crate::runs::Prefix;

type Key = (Space, String);

#[derive(Clone)]
struct Variable {
    name: String,
    spelling: Spelling,
    /// What stands before and after every occurrence of a local, and so is matched as part of it.
    lead: String,
    trail: String,
    is_defined: bool,
}

/// Variables by the value that they match.
#[derive(Default)]
pub struct Table {
    variables: FxHashMap<Key, Variable>,
    names: FxHashSet<String>,
}

/// The variables of a file that outlive functions.
pub struct Variables {
    by_prefix: Vec<Table>,
    counters: FxHashMap<Space, FxHashMap<String, usize>>,
    /// What is put before a name that could be mistaken for a numbered value's.
    clash_prefix: String,
}

/// The variables that the lines under one prefix can see.
pub struct Scope<'a> {
    file: &'a mut Variables,
    /// The prefixes whose variables are visible. New ones go to the last.
    prefixes: &'a [Prefix],
    /// The names of the types behind `!tbaa` tags.
    access_types: &'a FxHashMap<String, String>,
    locals: Table,
}

impl Variables {
    pub fn new(prefixes: usize, clash_prefix: Option<&str>) -> Self {
        let by_prefix = (0..prefixes).map(|_| Table::default()).collect();
        Self { by_prefix, counters: FxHashMap::default(), clash_prefix: clash_prefix.unwrap_or_default().to_owned() }
    }

    pub fn scope<'a>(&'a mut self, prefixes: &'a [Prefix], access_types: &'a FxHashMap<String, String>) -> Scope<'a> {
        Scope { file: self, prefixes, access_types, locals: Table::default() }
    }

    /// Makes later lines define their variables again.
    pub fn forget(&mut self) {
        self.by_prefix.fill_with(Table::default);
    }

    /// The metadata nodes that have variables under these prefixes.
    pub fn metadata(&self, prefixes: &[Prefix]) -> impl Iterator<Item = &str> {
        let keys = prefixes.iter().flat_map(|&prefix| self.by_prefix[prefix].variables.keys());
        keys.filter(|(space, _)| *space == Space::Metadata).map(|(_, node)| node.as_str())
    }
}

impl Scope<'_> {
    /// The lines with variables for their values. New locals take their names from the `old` patterns where they can.
    pub fn bind(&mut self, lexicon: Lexicon, lines: &[&str], old: &[&str]) -> Vec<String> {
        let values: Vec<Vec<_>> =
            lines.iter().map(|line| lexicon.scan(line).map(|value| (key(&value), value)).collect()).collect();
        let occurrences = || values.iter().flatten();
        occurrences().for_each(|(key, value)| self.note(key, value));
        self.separate_namesakes(occurrences().map(|(key, _)| key).filter(|key| key.0 == Space::Local));
        if !old.is_empty() {
            self.keep_old_names(lines, &values, old);
        }
        let spell = |(line, values): (&&str, &Vec<(Key, Value<'_>)>)| {
            substitute(line, values, |text, key, value| self.write(text, key, value))
        };
        lines.iter().zip(&values).map(spell).collect()
    }

    fn get(&self, key: &Key) -> Option<&Variable> {
        if key.0 == Space::Local {
            return self.locals.variables.get(key);
        }
        self.prefixes.iter().rev().find_map(|&prefix| self.file.by_prefix[prefix].variables.get(key))
    }

    fn home(&mut self, space: Space) -> &mut Table {
        match self.prefixes.last() {
            Some(&prefix) if space != Space::Local => &mut self.file.by_prefix[prefix],
            _ => &mut self.locals,
        }
    }

    fn note(&mut self, key: &Key, value: &Value<'_>) {
        if let Some(local) = self.locals.variables.get_mut(key) {
            for (shared, found) in [(&mut local.lead, value.lead), (&mut local.trail, value.trail)] {
                if !local.is_defined && shared != found {
                    shared.clear();
                }
            }
        } else if self.get(key).is_none() {
            let (lead, trail) = if key.0 == Space::Local { (value.lead, value.trail) } else { ("", "") };
            let (name, spelling) = (self.natural_name(key, value.shape.stem), value.shape.spelling);
            if key.0 != Space::Local {
                self.home(key.0).names.insert(name.clone());
            }
            let variable = Variable { name, spelling, lead: lead.into(), trail: trail.into(), is_defined: false };
            self.home(key.0).variables.insert(key.clone(), variable);
        }
    }

    fn natural_name(&mut self, (space, value): &Key, stem: &str) -> String {
        let is_number = |text: &str| !text.is_empty() && text.bytes().all(|digit| digit.is_ascii_digit());
        if space.is_counted() {
            let numbers = self.file.counters.entry(*space).or_default();
            let next = numbers.len() + 1;
            return format!("{stem}{}", numbers.entry(value.clone()).or_insert(next));
        }
        let name = value.trim_start_matches('!').to_uppercase();
        let name = match self.access_types.get(value).filter(|_| stem == "TBAA") {
            Some(access_type) => format!("{access_type}_{stem}{name}"),
            None if is_number(&name) => format!("{stem}{name}"),
            None if name.strip_prefix(stem).is_some_and(is_number) => self.file.clash_prefix.to_uppercase() + &name,
            None => name,
        };
        name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
    }

    /// Values such as `%a.b` and `%a_b` share a name until one is defined while the other is still to be used.
    fn separate_namesakes<'k>(&mut self, occurrences: impl Iterator<Item = &'k Key>) {
        let variables = &self.locals.variables;
        let defined = variables.iter().filter(|(_, variable)| variable.is_defined);
        let mut holders: FxHashMap<&str, Vec<&Key>> =
            defined.map(|(key, variable)| (&*variable.name, vec![key])).collect();
        let (mut seen, mut intruders) = (FxHashSet::default(), Vec::new());
        for key in occurrences {
            let holders = holders.entry(&variables[key].name).or_default();
            if seen.insert(key) && !variables[key].is_defined {
                holders.push(key);
            } else if let Some(place) = holders.iter().rposition(|holder| *holder == key) {
                intruders.extend(holders.drain(place + 1..).cloned());
            }
        }
        if intruders.is_empty() {
            return;
        }
        let mut names: FxHashSet<_> = variables.values().map(|variable| variable.name.clone()).collect();
        for key in intruders {
            self.locals.variables.entry(key).and_modify(|variable| {
                variable.name = stable::next_free(&format!("{}_", variable.name), |name| names.contains(name));
                names.insert(variable.name.clone());
            });
        }
    }

    fn keep_old_names(&mut self, lines: &[&str], values: &[Vec<(Key, Value<'_>)>], old: &[&str]) {
        let outline = |(line, values): (&&str, &Vec<(Key, Value<'_>)>)| Outline {
            text: substitute(line, values, |text, _, _| text.push('\0')),
            names: values.iter().filter_map(|(key, _)| Some(self.get(key)?.name.as_str())).collect(),
        };
        let new: Vec<_> = lines.iter().zip(values).map(outline).collect();
        let old: Vec<_> = old.iter().map(|pattern| Outline::of_pattern(pattern)).collect();
        let tables = || self.prefixes.iter().map(|&prefix| &self.file.by_prefix[prefix]).chain([&self.locals]);
        let changes = stable::rename(&old, &new, |name| tables().any(|table| table.names.contains(name)));
        let changes: FxHashMap<_, _> = changes.into_iter().map(|(from, to)| (from.to_owned(), to)).collect();
        for variable in self.locals.variables.values_mut() {
            if let Some(name) = changes.get(&variable.name) {
                variable.name.clone_from(name);
            }
        }
    }

    fn write(&mut self, text: &mut String, key: &Key, value: &Value<'_>) {
        let Some(variable) = self.get(key) else { return };
        let Variable { name, lead, trail, is_defined, .. } = variable;
        let is_numeric = matches!(key.0, Space::Opcode | Space::Register);
        text.push_str(value.lead.strip_prefix(lead.as_str()).unwrap_or(value.lead));
        text.extend([if is_numeric { "[[#" } else { "[[" }, name]);
        if !is_defined {
            text.extend([":", lead, if is_numeric { "" } else { variable.spelling.pattern() }, trail]);
        }
        text.extend(["]]", value.trail.strip_suffix(trail.as_str()).unwrap_or(value.trail)]);
        if !is_defined {
            let Table { variables, names } = self.home(key.0);
            if let Some(variable) = variables.get_mut(key) {
                variable.is_defined = true;
                names.insert(variable.name.clone());
            }
        }
    }
}

fn key(value: &Value<'_>) -> Key {
    // LLVM's tests call `%.x` DOTX.
    let dotted = value.name.strip_prefix('.').filter(|_| value.lead.ends_with('%'));
    (value.shape.space, dotted.map_or_else(|| value.name.to_owned(), |rest| format!("dot{rest}")))
}

/// A line with what `write` puts in place of each value.
fn substitute(line: &str, values: &[(Key, Value<'_>)], mut write: impl FnMut(&mut String, &Key, &Value<'_>)) -> String {
    let (mut text, mut done) = (String::with_capacity(line.len() + 16 * values.len()), 0);
    for (key, value) in values {
        text.push_str(&line[done..value.span.start]);
        write(&mut text, key, value);
        done = value.span.end;
    }
    text + &line[done..]
}
