//! Splits LLVM's text into tokens.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'t> {
    Word(&'t str),
    Number(&'t str),
    /// A quoted string, with its escapes still in it.
    Text(&'t str),
    /// `%name`
    Local(&'t str),
    /// `@name`
    Global(&'t str),
    /// `!name`, `!"text"` or a lone `!`.
    Metadata(&'t str),
    /// `#name`
    Group(&'t str),
    Sign(u8),
    /// The end of a line, outside square brackets.
    EndOfLine,
    EndOfText,
}

#[derive(Clone, Copy)]
pub struct Lexer<'t> {
    text: &'t str,
    /// Where the last token started.
    pub start: usize,
    position: usize,
    open_brackets: u32,
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t str, position: usize) -> Self {
        Self { text, start: position, position, open_brackets: 0 }
    }

    pub fn token(&mut self) -> Token<'t> {
        loop {
            self.start = self.position;
            let Some(&byte) = self.text.as_bytes().get(self.position) else { return Token::EndOfText };
            match byte {
                b'"' => return Token::Text(self.name()),
                b'0'..=b'9' | b'-' => return Token::Number(self.take_while(|byte| is_in_name(byte) || byte == b'+')),
                _ if is_in_name(byte) => return Token::Word(self.name()),
                _ => self.position += 1,
            }
            match byte {
                b'\n' if self.open_brackets == 0 => return Token::EndOfLine,
                b' ' | b'\t' | b'\r' | b'\n' => continue,
                b';' => {
                    self.take_while(|byte| byte != b'\n');
                    continue;
                }
                b'%' => return Token::Local(self.name()),
                // The prefix marks a name that `asm("name")` gave.
                b'@' => return Token::Global(self.name().trim_start_matches("\\01")),
                b'!' => return Token::Metadata(self.name()),
                b'#' => return Token::Group(self.name()),
                b'[' => self.open_brackets += 1,
                b']' => self.open_brackets = self.open_brackets.saturating_sub(1),
                _ => {}
            }
            return Token::Sign(byte);
        }
    }

    fn name(&mut self) -> &'t str {
        if self.text.as_bytes().get(self.position) != Some(&b'"') {
            return self.take_while(is_in_name);
        }
        self.position += 1;
        let name = self.take_while(|byte| byte != b'"');
        self.position = self.text.len().min(self.position + 1);
        name
    }

    fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> &'t str {
        let start = self.position;
        self.position += self.text.as_bytes()[start..].iter().take_while(|&&byte| belongs(byte)).count();
        self.text.get(start..self.position).unwrap_or_default()
    }
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-')
}

/// The bytes that a quoted string stands for.
pub fn unescape(text: &str) -> Cow<'_, [u8]> {
    if !text.contains('\\') {
        return text.as_bytes().into();
    }
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::with_capacity(text.len()));
    loop {
        let (byte, length) = match *rest {
            [] => return bytes.into(),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => {
                digit(high).zip(digit(low)).map_or((b'\\', 1), |(high, low)| ((high << 4 | low) as u8, 3))
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
