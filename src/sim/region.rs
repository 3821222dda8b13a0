//! Tells whether a run is inside the function that is measured: from a call of it until that call returns.

use super::interpreter::Slots;
use crate::error::{Error, Result};
use crate::machine::Convention;
use crate::object::Image;

pub(super) struct Region {
    pub name: String,
    pub entry: u32,
    /// The return address and the stack pointer of the outermost call that is under way.
    call: Option<(u32, u32)>,
    pub was_entered: bool,
}

impl Region {
    pub fn find(name: &str, image: &Image) -> Result<Self> {
        let function = image.functions.iter().find(|function| function.name == name).ok_or_else(|| {
            let error = Error::input(format!("the program has no function `{name}` to measure"));
            match image
                .functions
                .iter()
                .find(|function| strsim::damerau_levenshtein(&function.name, name) <= 1 + name.len() / 8)
            {
                Some(near) => error.suggest(name, [near.name.as_str()]),
                None => error.remedy("check the name; if the function was inlined, mark it __attribute__((noinline))"),
            }
        })?;
        Ok(Self { name: name.to_owned(), entry: function.address, call: None, was_entered: false })
    }

    /// The address at which the call that is under way returns.
    pub fn exit(&self) -> Option<u32> {
        self.call.map(|(address, _)| address)
    }

    /// Notes that the run has reached `address`, and returns whether it is now outside.
    pub fn reach(&mut self, address: u32, slots: &Slots, convention: &Convention) -> bool {
        let stack_pointer = slots[convention.stack_pointer.index()];
        match self.call {
            None if address == self.entry => self.call = Some((slots[convention.link.index()], stack_pointer)),
            Some((exit, frame)) if address == exit && stack_pointer >= frame => self.call = None,
            _ => {}
        }
        self.was_entered |= self.call.is_some();
        self.call.is_none()
    }
}
