//! LLVM's types, and how the ILP32 convention lays them out in memory.

use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Type {
    /// Also the type of labels and of metadata, which have no value at run time.
    #[default]
    Void,
    Integer(u32),
    /// An IEEE number of so many bits.
    Float(u32),
    Pointer,
    Aggregate(Arc<Aggregate>),
    /// The result of a function, and how many fixed parameters it has.
    Function(Arc<Type>, usize),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Aggregate {
    members: Members,
    size: u32,
    align: u32,
    words: u32,
}

#[derive(Debug, PartialEq, Eq)]
enum Members {
    Array(Type, u32),
    Struct(Vec<Member>),
}

/// A field or an element.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub ty: Type,
    /// In bytes, from the start of the aggregate in memory.
    pub offset: u32,
    /// The index of its first word in the aggregate as a value.
    pub word: u32,
}

impl Type {
    /// An array, unless it is larger than the address space.
    pub fn array(element: Self, length: u32) -> Option<Self> {
        let (size, align) = (element.size().checked_mul(length)?, element.align());
        let words = element.words().checked_mul(length)?;
        Some(Self::Aggregate(Arc::new(Aggregate { members: Members::Array(element, length), size, align, words })))
    }

    /// A struct, unless it is larger than the address space.
    pub fn structure(fields: Vec<Self>, packed: bool) -> Option<Self> {
        let (mut size, mut align, mut words) = (0u32, 1, 0u32);
        let mut members = Vec::with_capacity(fields.len());
        for ty in fields {
            let field_align = if packed { 1 } else { ty.align() };
            let (offset, word) = (size.checked_next_multiple_of(field_align)?, words);
            (size, align) = (offset.checked_add(ty.size())?, align.max(field_align));
            words = words.checked_add(ty.words())?;
            members.push(Member { ty, offset, word });
        }
        let size = size.checked_next_multiple_of(align)?;
        Some(Self::Aggregate(Arc::new(Aggregate { members: Members::Struct(members), size, align, words })))
    }

    /// The bits of its value. Each scalar of an aggregate fills whole words.
    pub fn bits(&self) -> u32 {
        match self {
            Self::Void | Self::Function(..) => 0,
            Self::Integer(bits) | Self::Float(bits) => *bits,
            Self::Pointer => 32,
            Self::Aggregate(aggregate) => aggregate.words.saturating_mul(32),
        }
    }

    pub fn words(&self) -> u32 {
        self.bits().div_ceil(32)
    }

    /// The distance between two elements of an array of it.
    pub fn size(&self) -> u32 {
        match self {
            Self::Aggregate(aggregate) => aggregate.size,
            _ => self.bits().div_ceil(8).next_multiple_of(self.align()),
        }
    }

    pub fn align(&self) -> u32 {
        match self {
            Self::Aggregate(aggregate) => aggregate.align,
            Self::Float(bits) => bits / 8,
            _ => self.bits().div_ceil(8).next_power_of_two().min(8),
        }
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, Self::Aggregate(_))
    }

    /// The type of an array's elements.
    pub fn element(&self) -> Option<&Self> {
        let Self::Aggregate(aggregate) = self else { return None };
        match &aggregate.members {
            Members::Array(element, _) => Some(element),
            Members::Struct(_) => None,
        }
    }

    pub fn member(&self, index: u32) -> Option<Member> {
        let Self::Aggregate(aggregate) = self else { return None };
        match &aggregate.members {
            Members::Array(ty, length) => (index < *length).then(|| Member {
                ty: ty.clone(),
                offset: index * ty.size(),
                word: index * ty.words(),
            }),
            Members::Struct(members) => members.get(index as usize).cloned(),
        }
    }

    pub fn members(&self) -> impl Iterator<Item = Member> {
        (0..).map_while(|index| self.member(index))
    }

    /// The scalars that its value is made of, each with its offset in memory.
    pub fn scalars(&self) -> Vec<(Self, u32)> {
        match self {
            _ if self.words() == 0 => Vec::new(),
            Self::Aggregate(_) => (self.members())
                .flat_map(|member| member.ty.scalars().into_iter().map(move |(ty, inner)| (ty, member.offset + inner)))
                .collect(),
            _ => vec![(self.clone(), 0)],
        }
    }
}
