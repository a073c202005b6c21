//! Calls between the runner and Python, as lines of JSON. While we wait for an answer we serve Python's own calls.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::engine::{Engine, Request};
use crate::{Error, Settings};

pub struct Channel {
    reader: BufReader<File>,
    writer: File,
    engine: Engine,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Message<T> {
    Return(T),
    Call(Box<Request>),
}

impl Channel {
    pub fn new(reader: File, writer: File, settings: Arc<Settings>) -> Self {
        Self { reader: BufReader::new(reader), writer, engine: Engine::new(settings) }
    }

    /// Calls a function of `lit._host`. `None` if the process has ended.
    pub fn call<T: DeserializeOwned>(&mut self, function: &str, args: Value) -> Result<Option<T>, Error> {
        let mut message = json!({"call": function, "args": args});
        loop {
            let mut line = Vec::new();
            if self.send(&message).is_err() || self.reader.read_until(b'\n', &mut line).unwrap_or(0) == 0 {
                return Ok(None);
            }
            let unusable = |error| Error::Message(format!("Python gave a value that lit cannot use: {error}"));
            message = match serde_json::from_slice(&line).map_err(unusable)? {
                Message::Return(value) => return Ok(Some(value)),
                Message::Call(request) => match self.engine.serve(*request) {
                    Ok(value) => json!({"return": value}),
                    Err(error) => json!({"error": error}),
                },
            };
        }
    }

    fn send(&mut self, message: &Value) -> std::io::Result<()> {
        self.writer.write_all(format!("{message}\n").as_bytes())
    }

    /// The leaks and the files of the scripts that Python has had run since last time.
    pub fn take_observations(&mut self) -> (Vec<String>, Vec<PathBuf>) {
        (std::mem::take(&mut self.engine.leaks), std::mem::take(&mut self.engine.used))
    }

    /// Tells the other side to end.
    pub fn hang_up(&mut self) {
        // It may have ended already.
        let _ = self.send(&Value::Null);
    }
}
