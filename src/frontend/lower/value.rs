//! An LLVM value as words.
//!
//! The unused bits of a narrow integer's last word may hold anything. They are filled only when an operation needs
//! it, and not even then if the value's origin or its known bits show that they are right already.

use smallvec::smallvec;

use super::words::{self, Words};
use crate::frontend::llvm::syntax::Extension;
use crate::ir::{Builder, KnownBits, NodeId};

#[derive(Clone, Debug, Default)]
pub struct Value {
    pub words: Words,
    pub bits: u32,
    /// How the unused bits are filled, where the source promises more than known bits can show.
    pub extension: Option<Extension>,
}

impl Value {
    pub fn new(words: Words, bits: u32) -> Self {
        Self { words, bits, extension: None }
    }

    pub fn word(node: NodeId) -> Self {
        Self::new(smallvec![node], 32)
    }

    /// A truth value, from a word that is 0 or 1.
    pub fn truth(node: NodeId) -> Self {
        Self::new(smallvec![node], 1).filled(Extension::Zero)
    }

    pub fn constant(builder: &mut Builder, value: u128, bits: u32) -> Self {
        Self::new(words::constant(builder, value, bits.div_ceil(32) as usize), bits)
    }

    /// The same, with the promise that the unused bits are filled so.
    pub fn filled(self, extension: Extension) -> Self {
        Self { extension: Some(extension), ..self }
    }

    fn top(&self) -> NodeId {
        self.words[self.words.len() - 1]
    }

    /// Whether [`Value::extended`] would add no operation.
    pub fn is_extended(&self, builder: &Builder, extension: Extension) -> bool {
        self.bits.is_multiple_of(32) || self.extension == Some(extension) || {
            let (known, promised) = (builder.graph[self.top()].bits, known_bits(self.bits, extension));
            known.value().is_some() || known.both(promised) == known
        }
    }

    /// The words, with the unused bits filled.
    pub fn extended(&self, builder: &mut Builder, extension: Extension) -> Words {
        let mut words = self.words.clone();
        if !self.bits.is_multiple_of(32) && self.extension != Some(extension) {
            words[self.words.len() - 1] = builder.extend(self.top(), self.bits % 32, extension == Extension::Sign);
        }
        words
    }

    /// The words, filled if an extension is given.
    pub fn extended_if(&self, builder: &mut Builder, extension: Option<Extension>) -> Words {
        extension.map_or_else(|| self.words.clone(), |extension| self.extended(builder, extension))
    }

    /// The low word of the value, extended to at least a word.
    pub fn low_word(&self, builder: &mut Builder, extension: Extension) -> NodeId {
        self.resized(builder, 32, extension).words[0]
    }

    /// The value truncated or extended to `bits`.
    pub fn resized(&self, builder: &mut Builder, bits: u32, extension: Extension) -> Self {
        let length = bits.div_ceil(32) as usize;
        if bits == self.bits {
            return self.clone();
        }
        if bits < self.bits {
            return Self::new(self.words[..length].into(), bits);
        }
        let mut words = self.extended(builder, extension);
        if words.len() < length {
            let is_signed = extension == Extension::Sign && !words.is_empty();
            let filler = if is_signed { words::sign(builder, &words) } else { builder.constant(0) };
            words.resize(length, filler);
        }
        Self::new(words, bits).filled(extension)
    }

    /// Records on a fresh parameter or result that its unused bits are filled.
    pub fn promise(&self, builder: &mut Builder, extension: Option<Extension>) {
        if let Some(extension) = extension.filter(|_| !self.bits.is_multiple_of(32)) {
            builder.graph[self.top()].bits = known_bits(self.bits, extension);
        }
    }
}

/// What is known of the last word of an extended integer of `bits` bits, which are not a multiple of 32.
fn known_bits(bits: u32, extension: Extension) -> KnownBits {
    match extension {
        Extension::Zero => KnownBits::at_most((1 << (bits % 32)) - 1),
        Extension::Sign => KnownBits::new(0, 0, 33 - bits % 32),
    }
}
