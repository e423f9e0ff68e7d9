//! What a function's attributes ask of its code.

use stoac_ir::{Align, Attr, AttrSet, Error, Result};

/// Each promises something that the code would silently lack.
const REFUSED: &[Attr] = &[
    Attr::FnRetThunkExtern,
    Attr::PresplitCoroutine,
    Attr::SafeStack,
    Attr::SanitizeMemtag,
    Attr::ShadowCallStack,
    Attr::SpeculativeLoadHardening,
];
const REFUSED_STRINGS: &[&str] = &[
    "fentry-call",
    "function-instrument",
    "instrument-function-entry",
    "instrument-function-entry-inlined",
    "instrument-function-exit",
    "instrument-function-exit-inlined",
    "interrupt",
    "no_caller_saved_registers",
    "patchable-function",
    "patchable-function-entry",
    "patchable-function-prefix",
    "split-stack",
    "xray-instruction-threshold",
    "zero-call-used-regs",
];

/// Attributes of a callee that ask its callers for something that they would silently lack.
const REFUSED_CALLEES: &[&str] = &["aarch64_pstate_sm_enabled", "no_callee_saved_registers"];

/// `attrs` are those of a function, or of a call through a pointer.
pub fn check_callee(attrs: &AttrSet) -> Result<()> {
    REFUSED_CALLEES.iter().find(|key| attrs.string(key).is_some()).map_or(Ok(()), |key| {
        Err(Error::unsupported(format_args!("a call of a function with the attribute '{key}'")))
    })
}

/// How far apart every target's probes are.
const PAGE_BYTES: u64 = 4096;

/// Which locals earn a function the stack protector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Protection {
    Never,
    CharacterArrays,
    AnyLocals,
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FramePointer {
    Optional,
    IfItCalls,
    Always,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Wishes {
    pub(super) protection: Protection,
    /// The smallest array of characters that plain `ssp` protects.
    pub(super) protected_bytes: u64,
    pub(super) frame_pointer: FramePointer,
    pub(super) probes: bool,
    pub(super) no_red_zone: bool,
    pub(super) naked: bool,
    pub(super) tail_calls: bool,
    pub(super) jump_tables: bool,
    /// The caller's stack is not to be trusted.
    pub(super) realign: Option<Align>,
}

impl Wishes {
    pub fn of(attrs: &AttrSet) -> Result<Self> {
        let is_on = |key: &str| {
            attrs.string(key).is_some_and(|it| !matches!(it, b"0" | b"false" | b"skip"))
        };
        let keywords = REFUSED.iter().filter(|&&attr| attrs.has(attr)).map(|attr| attr.keyword());
        if let Some(name) =
            keywords.chain(REFUSED_STRINGS.iter().copied().filter(|key| is_on(key))).next()
        {
            return Err(Error::unsupported(format_args!("the function attribute '{name}'")));
        }
        let number = |key| str::from_utf8(attrs.string(key)?).ok()?.parse::<u64>().ok();
        if number("stack-probe-size").is_some_and(|bytes| bytes < PAGE_BYTES) {
            return Err(Error::unsupported("stack probes that are less than a page apart"));
        }
        let levels = [
            (Attr::SspReq, Protection::Always),
            (Attr::SspStrong, Protection::AnyLocals),
            (Attr::Ssp, Protection::CharacterArrays),
        ];
        Ok(Self {
            protection: levels
                .iter()
                .find(|level| attrs.has(level.0))
                .map_or(Protection::Never, |it| it.1),
            protected_bytes: number("stack-protector-buffer-size").unwrap_or(8),
            frame_pointer: match attrs.string("frame-pointer") {
                Some(b"all" | b"reserved") => FramePointer::Always,
                Some(b"non-leaf" | b"non-leaf-no-reserve") => FramePointer::IfItCalls,
                _ => FramePointer::Optional,
            },
            probes: attrs.string("probe-stack").is_some(),
            no_red_zone: attrs.has(Attr::NoRedZone),
            naked: attrs.has(Attr::Naked),
            tail_calls: !is_on("disable-tail-calls"),
            jump_tables: !is_on("no-jump-tables"),
            realign: attrs
                .align_of(Attr::AlignStack)
                .or(is_on("stackrealign").then_some(Align::ONE)),
        })
    }
}
