//! Parses one operation, as an instruction or as a constant expression.

use super::Type;
use super::lexer::Token;
use super::parser::{Parser, starts_type};
use super::syntax::{Call, Callee, Extension, Opcode, Operand, Operation, Typed};
use crate::error::{Error, Result};
use crate::ir::Op;

/// Whether a constant expression may start with `word`.
pub fn is_operator(word: &str) -> bool {
    arithmetic(word).or_else(|| cast(word)).is_some() || matches!(word, "getelementptr" | "icmp" | "fcmp" | "select")
}

fn arithmetic(word: &str) -> Option<Opcode<'static>> {
    Some(match word {
        "add" => Opcode::Integer(Op::Add),
        "sub" => Opcode::Integer(Op::Sub),
        "mul" => Opcode::Integer(Op::Mul),
        "sdiv" => Opcode::Integer(Op::DivS),
        "udiv" => Opcode::Integer(Op::DivU),
        "srem" => Opcode::Integer(Op::RemS),
        "urem" => Opcode::Integer(Op::RemU),
        "and" => Opcode::Integer(Op::And),
        "or" => Opcode::Integer(Op::Or),
        "xor" => Opcode::Integer(Op::Xor),
        "shl" => Opcode::Integer(Op::Shl),
        "lshr" => Opcode::Integer(Op::ShrU),
        "ashr" => Opcode::Integer(Op::ShrS),
        "fadd" => Opcode::Float(Op::FAdd),
        "fsub" => Opcode::Float(Op::FSub),
        "fmul" => Opcode::Float(Op::FMul),
        "fdiv" => Opcode::Float(Op::FDiv),
        "frem" => Opcode::FloatRemainder,
        _ => return None,
    })
}

fn cast(word: &str) -> Option<Opcode<'static>> {
    Some(match word {
        "trunc" => Opcode::Truncate,
        "zext" => Opcode::Extend(Extension::Zero),
        "sext" => Opcode::Extend(Extension::Sign),
        "bitcast" | "ptrtoint" | "ptrtoaddr" => Opcode::Reinterpret,
        "inttoptr" => Opcode::IntegerToPointer,
        "fpext" | "fptrunc" => Opcode::FloatResize,
        "fptoui" => Opcode::FloatToInteger(Extension::Zero),
        "fptosi" => Opcode::FloatToInteger(Extension::Sign),
        "uitofp" => Opcode::IntegerToFloat(Extension::Zero),
        "sitofp" => Opcode::IntegerToFloat(Extension::Sign),
        _ => return None,
    })
}

/// The primitive for a predicate, and whether it takes the operands the other way round.
fn comparison(predicate: &str) -> Option<(Op, bool)> {
    Some(match predicate {
        "eq" => (Op::Eq, false),
        "ne" => (Op::Ne, false),
        "slt" | "sgt" => (Op::LtS, predicate == "sgt"),
        "ult" | "ugt" => (Op::LtU, predicate == "ugt"),
        "sge" | "sle" => (Op::GeS, predicate == "sle"),
        "uge" | "ule" => (Op::GeU, predicate == "ule"),
        _ => return None,
    })
}

/// An operation without its attributes.
type Parts<'u> = (Opcode<'u>, Type, Vec<Typed<'u>>);

impl<'u> Parser<'u> {
    pub fn operation(&mut self) -> Result<Operation<'u>> {
        let _ = self.eat_word("tail") || self.eat_word("musttail") || self.eat_word("notail");
        let Token::Word(word) = self.token else { return Err(self.expected("an instruction")) };
        self.advance();
        let (attributes, predicate) = self.leading_attributes()?;
        let is_constant = word != "fence" && self.eat(b'(');
        let (opcode, ty, operands) = if let Some(opcode) = arithmetic(word) {
            let operands = self.pair(is_constant)?;
            (opcode, operands[0].ty.clone(), operands)
        } else if let Some(opcode) = cast(word) {
            let operands = vec![self.scalar()?];
            self.eat_word("to");
            let ty = self.ty()?;
            if ty.bits() == 0 || ty.is_aggregate() {
                return Err(self.expected("a cast to a scalar type"));
            }
            (opcode, ty, operands)
        } else {
            self.other(word, predicate, is_constant)?
        };
        if is_constant {
            self.expect(b')')?;
        }
        Ok(Operation { opcode, ty, operands, attributes })
    }

    fn other(&mut self, word: &str, predicate: &'u str, is_constant: bool) -> Result<Parts<'u>> {
        let like = |opcode, index: usize, operands: Vec<Typed<'u>>| (opcode, operands[index].ty.clone(), operands);
        Ok(match word {
            "icmp" => {
                let (op, swapped) = comparison(predicate).ok_or_else(|| self.expected("a predicate before this"))?;
                let mut operands = self.pair(is_constant)?;
                operands.swap(0, swapped.into());
                (Opcode::Compare(op), Type::Integer(1), operands)
            }
            "fcmp" => (Opcode::FloatCompare(predicate), Type::Integer(1), self.pair(is_constant)?),
            "fneg" => like(Opcode::FloatNegate, 0, vec![self.scalar()?]),
            "freeze" => like(Opcode::Freeze, 0, self.operands(1)?),
            "select" => like(Opcode::Select, 1, self.operands(3)?),
            "getelementptr" => (Opcode::Address(self.type_and_comma()?), Type::Pointer, self.operands(1)?),
            "extractvalue" | "insertvalue" => self.member_access(word == "insertvalue")?,
            "alloca" => (Opcode::Alloca(self.ty()?), Type::Pointer, self.more_operands(Vec::new())?),
            "load" => (Opcode::Load, self.type_and_comma()?, self.operands(1)?),
            "store" => (Opcode::Store, Type::Void, self.operands(2)?),
            "atomicrmw" => like(Opcode::Modify(predicate), 1, self.operands(2)?),
            "cmpxchg" => {
                let operands = self.operands(3)?;
                let pair = Type::structure(vec![operands[1].ty.clone(), Type::Integer(1)], false);
                (Opcode::CompareExchange, pair.unwrap_or_default(), operands)
            }
            "fence" => (Opcode::Fence, Type::Void, Vec::new()),
            "call" => self.call()?,
            "phi" => self.phi()?,
            "ret" if self.token == Token::Word("void") && !matches!(self.lookahead(), Token::Sign(b'(')) => {
                (Opcode::Return, Type::Void, Vec::new())
            }
            "ret" => (Opcode::Return, Type::Void, self.operands(1)?),
            "br" => (Opcode::Branch, Type::Void, self.operands(1)?),
            "switch" => (Opcode::Switch, Type::Void, self.cases()?),
            "indirectbr" => {
                let mut operands = vec![self.scalar()?];
                self.expect(b',').and_then(|()| self.expect(b'['))?;
                operands.extend(self.list(b']', Self::typed)?);
                (Opcode::IndirectBranch, Type::Void, operands)
            }
            "unreachable" => (Opcode::Unreachable, Type::Void, Vec::new()),
            "callbr" => return Err(Error::unsupported("`asm goto` is not supported")),
            "invoke" | "landingpad" | "resume" => return Err(Error::unsupported("exceptions are not supported")),
            "extractelement" | "insertelement" | "shufflevector" => {
                return Err(self.ty().err().unwrap_or_else(|| self.expected("a vector")));
            }
            _ => return Err(Error::unsupported(format!("the LLVM instruction `{word}` is not supported"))),
        })
    }

    fn type_and_comma(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        self.expect(b',').map(|()| ty)
    }

    fn scalar(&mut self) -> Result<Typed<'u>> {
        let typed = self.typed()?;
        if typed.ty.bits() == 0 || typed.ty.is_aggregate() {
            Err(self.expected("a scalar before this"))
        } else {
            Ok(typed)
        }
    }

    /// Two scalars of one type, which only a constant expression states twice.
    fn pair(&mut self, is_constant: bool) -> Result<Vec<Typed<'u>>> {
        let first = self.scalar()?;
        self.expect(b',')?;
        if is_constant {
            self.ty()?;
        }
        let second = self.operand(first.ty.clone())?;
        Ok(vec![first, second])
    }

    fn operands(&mut self, at_least: usize) -> Result<Vec<Typed<'u>>> {
        let first = self.typed()?;
        let operands = self.more_operands(vec![first])?;
        if operands.len() < at_least { Err(self.expected("another operand")) } else { Ok(operands) }
    }

    fn more_operands(&mut self, mut operands: Vec<Typed<'u>>) -> Result<Vec<Typed<'u>>> {
        while self.token == Token::Sign(b',') && starts_type(self.lookahead()) {
            self.advance();
            operands.push(self.typed()?);
        }
        Ok(operands)
    }

    fn member_access(&mut self, inserts: bool) -> Result<Parts<'u>> {
        let operands = self.operands(1 + usize::from(inserts))?;
        let (mut ty, mut word) = (operands[0].ty.clone(), 0);
        while self.token == Token::Sign(b',') && matches!(self.lookahead(), Token::Number(_)) {
            self.advance();
            let member = ty.member(self.count()?).ok_or_else(|| self.expected("a member's index before this"))?;
            (ty, word) = (member.ty, word + member.word);
        }
        match inserts {
            false => Ok((Opcode::Extract(word), ty, operands)),
            true if operands[1].ty == ty => Ok((Opcode::Insert(word), operands[0].ty.clone(), operands)),
            true => Err(self.expected("a value of the member's type before this")),
        }
    }

    fn phi(&mut self) -> Result<Parts<'u>> {
        let (ty, mut operands) = (self.ty()?, Vec::new());
        while self.eat(b'[') {
            operands.push(self.operand(ty.clone())?);
            self.expect(b',')?;
            operands.push(self.label()?);
            self.expect(b']')?;
            self.eat(b',');
        }
        Ok((Opcode::Phi, ty, operands))
    }

    fn cases(&mut self) -> Result<Vec<Typed<'u>>> {
        let mut operands = vec![self.scalar()?];
        loop {
            self.expect(b',')?;
            self.eat_word("label");
            operands.push(self.label()?);
            if operands.len() == 2 {
                self.expect(b'[')?;
            }
            if self.eat(b']') {
                return Ok(operands);
            }
            self.ty()?;
            operands.push(self.operand(operands[0].ty.clone())?);
        }
    }

    fn call(&mut self) -> Result<Parts<'u>> {
        let (ty, fixed) = match self.ty()? {
            Type::Function(result, fixed) => (Type::clone(&result), fixed),
            result => (result, usize::MAX),
        };
        let callee = if self.eat_word("asm") {
            let volatile = self.eat_word("sideeffect");
            self.attributes(|_| false)?;
            let [Token::Text(template), _, Token::Text(constraints)] = [(); 3].map(|()| self.advance()) else {
                return Err(self.expected("the text and constraints of an `asm`"));
            };
            Callee::Assembly { template, constraints, volatile }
        } else {
            let pointer = self.operand(Type::Pointer)?;
            match pointer.operand {
                Operand::Global(name) if name.starts_with("llvm.") => Callee::Intrinsic(&name["llvm.".len()..]),
                _ => Callee::Pointer(pointer),
            }
        };
        self.expect(b'(')?;
        let (operands, arguments) = self.list(b')', Self::argument)?.into_iter().unzip();
        // An operand bundle, as of `llvm.assume`, may hold words that would pass for the call's own.
        while matches!(self.token, Token::Group(_) | Token::Text(_) | Token::Sign(b'[' | b'(' | b']')) {
            self.skip();
        }
        Ok((Opcode::Call(Box::new(Call { callee, fixed, arguments })), ty, operands))
    }
}
