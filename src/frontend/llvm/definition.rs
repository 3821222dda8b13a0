//! Parses a whole function or global variable.

use super::lexer::Token;
use super::parser::Parser;
use super::syntax::{Block, Function, Instruction, Name, Opcode, Parameter, Variable};
use super::{Entry, Kind, Unit};
use crate::error::{Error, Result};

impl Unit {
    pub fn variable(&self, entry: &Entry) -> Result<Variable<'_>> {
        let mut parser = Parser::new(self, entry.offset);
        let (attributes, _) = parser.leading_attributes()?;
        let mut ty = parser.ty()?;
        if entry.kind == Kind::Alias {
            parser.expect(b',')?;
            // The type of the target is left out before a cast.
            ty = parser.ty().unwrap_or(super::Type::Pointer);
        }
        Ok(Variable { value: parser.operand(ty)?, constant: attributes.constant })
    }

    pub fn function(&self, entry: &Entry) -> Result<Function<'_>> {
        let mut parser = Parser::new(self, entry.offset);
        let mut function = Function::default();
        let unnamed = parser.header(&mut function).map_err(|error| self.locate(error, entry.offset))?;
        parser.body(&mut function, Name::Number(unnamed)).map_err(|error| self.locate(error, entry.offset))?;
        Ok(function)
    }

    /// Gives `error` the source line of the text at `offset`, if that names one.
    fn locate(&self, error: Error, offset: usize) -> Error {
        let id = self
            .line_from(offset)
            .rsplit_once("!dbg !")
            .and_then(|(_, rest)| rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok());
        match id.map(|id| self.location(id)) {
            Some((scope, line @ 1..)) => error.in_file(self.file(scope)).at_line(line as usize),
            _ => error,
        }
    }
}

impl<'u> Parser<'u> {
    /// Reads a function's first line, and says how many of its parameters are numbered.
    fn header(&mut self, function: &mut Function<'u>) -> Result<u32> {
        function.result_attributes = self.leading_attributes()?.0;
        function.result = self.ty()?;
        self.advance();
        self.expect(b'(')?;
        let mut numbered = 0;
        self.list(b')', |parser| {
            if parser.eat_word("...") {
                function.variadic = true;
                return Ok(());
            }
            let ty = parser.ty()?;
            let (attributes, _) = parser.attributes(|_| false)?;
            let mut name = Name::Number(numbered);
            if let Token::Local(text) = parser.token {
                name = Name::new(text);
                parser.advance();
            }
            numbered += u32::from(matches!(name, Name::Number(_)));
            function.parameters.push(Parameter { local: parser.local(name), ty, attributes });
            Ok(())
        })?;
        while let Token::Word(_) | Token::Group(_) = self.token {
            function.never_inline |= match self.advance() {
                Token::Group(group) => self.unit.never_inline.iter().any(|listed| **listed == *group),
                word => word == Token::Word("noinline"),
            };
        }
        function.notes = self.notes(&mut None)?;
        Ok(numbered)
    }

    fn body(&mut self, function: &mut Function<'u>, mut label: Name<'u>) -> Result<()> {
        let (mut phis, mut body) = (Vec::new(), Vec::new());
        loop {
            match self.token {
                Token::EndOfLine => drop(self.advance()),
                Token::Sign(b'}') => break,
                // A record of debug information.
                Token::Group(_) => drop(self.notes(&mut None)?),
                Token::Word(name) | Token::Number(name) | Token::Text(name)
                    if self.lookahead() == Token::Sign(b':') =>
                {
                    label = Name::new(name);
                    self.notes(&mut None)?;
                }
                _ => {
                    let start = self.lexer.start;
                    let instruction = self.instruction().map_err(|error| self.unit.locate(error, start))?;
                    if instruction.operation.ends_block() {
                        let (phis, body) = (std::mem::take(&mut phis), std::mem::take(&mut body));
                        let block = function.blocks.push(Block { phis, body, exit: instruction });
                        function.labels.entry(label).or_insert(block);
                    } else if matches!(instruction.operation.opcode, Opcode::Phi) {
                        phis.push(instruction);
                    } else {
                        body.push(instruction);
                    }
                }
            }
        }
        let mut labels = function.blocks.values().flat_map(Block::instructions).flat_map(|it| it.operation.labels());
        if function.blocks.is_empty() || !body.is_empty() {
            Err(self.expected("an instruction that ends the block"))
        } else if labels.any(|label| !function.labels.contains_key(&label)) {
            Err(self.expected("a block for each label that the function names"))
        } else {
            Ok(())
        }
    }

    fn instruction(&mut self) -> Result<Instruction<'u>> {
        let mut result = None;
        if let Token::Local(name) = self.token {
            result = Some(self.local(Name::new(name)));
            self.advance();
            self.expect(b'=')?;
        }
        let mut operation = self.operation()?;
        let notes = self.notes(&mut operation.attributes.align)?;
        Ok(Instruction { result, operation, notes })
    }
}
