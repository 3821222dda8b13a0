//! The tokens of Graphviz's DOT language.

use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    /// A name or a number, which may be a keyword.
    Word(String),
    /// A quoted or an HTML string.
    Text(String),
    /// `->`.
    Arrow,
    /// `--`.
    Line,
    Mark(char),
    End,
}

impl Token {
    pub fn is_keyword(&self, keyword: &str) -> bool {
        matches!(self, Self::Word(word) if word.eq_ignore_ascii_case(keyword))
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Word(text) | Self::Text(text) => format!("`{}`", text.chars().take(40).collect::<String>()),
            Self::Arrow => "`->`".to_owned(),
            Self::Line => "`--`".to_owned(),
            Self::Mark(mark) => format!("`{}`", mark.escape_debug()),
            Self::End => "the end of the file".to_owned(),
        }
    }
}

pub(super) struct Tokens<'a> {
    rest: &'a str,
    /// The line of the token that was read last.
    pub line: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1 }
    }

    pub fn next(&mut self) -> Result<Token> {
        self.skip_blanks()?;
        let Some(first) = self.rest.chars().next() else { return Ok(Token::End) };
        let is_letter = |letter: char| letter.is_ascii_alphanumeric() || letter == '_' || !letter.is_ascii();
        for (text, token) in [("->", Token::Arrow), ("--", Token::Line)] {
            if self.rest.starts_with(text) {
                self.take(2);
                return Ok(token);
            }
        }
        Ok(match first {
            '"' => Token::Text(self.quoted()?),
            '<' => Token::Text(self.html()?),
            '-' | '.' | '0'..='9' => Token::Word(self.word(1, |letter| is_letter(letter) || letter == '.')),
            _ if is_letter(first) => Token::Word(self.word(0, is_letter)),
            _ => {
                self.take(1);
                Token::Mark(first)
            }
        })
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.line += taken.bytes().filter(|&byte| byte == b'\n').count();
        self.rest = rest;
        taken
    }

    fn word(&mut self, start: usize, goes_on: impl Fn(char) -> bool) -> String {
        let length = self.rest[start..].find(|letter| !goes_on(letter)).map_or(self.rest.len(), |end| start + end);
        self.take(length).to_owned()
    }

    fn skip_blanks(&mut self) -> Result<()> {
        loop {
            self.take(self.rest.len() - self.rest.trim_start().len());
            if self.rest.starts_with("//") || self.rest.starts_with('#') {
                self.take(self.rest.find('\n').unwrap_or(self.rest.len()));
            } else if let Some(comment) = self.rest.strip_prefix("/*") {
                let length = comment.find("*/").ok_or_else(|| self.unclosed("comment", "*/"))?;
                self.take(length + 4);
            } else {
                return Ok(());
            }
        }
    }

    fn unclosed(&self, what: &str, end: &str) -> Error {
        Error::input(format!("this {what} never ends")).at_line(self.line).remedy(format!("close it with `{end}`"))
    }

    fn quoted(&mut self) -> Result<String> {
        let (mut text, mut escaped) = (String::new(), false);
        for (offset, letter) in self.rest.char_indices().skip(1) {
            match (std::mem::take(&mut escaped), letter) {
                (false, '"') => {
                    self.take(offset + 1);
                    return Ok(text);
                }
                (false, '\\') => escaped = true,
                (true, '\n') => {}
                (false, _) | (true, '"') => text.push(letter),
                (true, _) => text.extend(['\\', letter]),
            }
        }
        Err(self.unclosed("string", "\""))
    }

    fn html(&mut self) -> Result<String> {
        let mut depth = 0;
        let end = self.rest.find(|letter| {
            depth += i64::from(letter == '<') - i64::from(letter == '>');
            depth == 0
        });
        let end = end.ok_or_else(|| self.unclosed("HTML string", ">"))?;
        Ok(self.take(end + 1)[1..end].to_owned())
    }
}
