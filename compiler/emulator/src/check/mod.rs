//! The rules that code must keep and hardware does not enforce.

mod hazards;
mod registers;
mod wait_states;
mod waits;

pub use hazards::Hazards;
pub use registers::Allocation;
pub use waits::{Queue, Waits};

/// A broken rule.
pub struct Violation {
    pub message: String,
    /// The address of the earlier instruction that the rule is about.
    pub cause: Option<u64>,
}

impl From<crate::Error> for Violation {
    fn from(error: crate::Error) -> Self {
        Self { message: error.0, cause: None }
    }
}
