//! The instruction table: one row for each family, from which come the encoder's bytes, the
//! printer's text and the traits that passes see. [`Op::head`] says how to use a row.

use stoac_ir::machine::Traits;

use super::Features as Needs;
use super::Form::*;
use super::family::*;
use super::row::Access::{Modify, Read, Write};
use super::row::Kind::{Int, IntOf, Lane, Pointer, Vector, Widened};
use super::row::{Facts, Imm, Layout, Row, bits};
use crate::code::table;

table! {
    /// A row of the instruction table. The width of a vector row is that of a lane, and a row that
    /// has no choice of width ignores it.
    pub enum Op;

    // Moves.

    /// `RI` takes any immediate, in the shortest encoding, and leaves the flags alone.
    Mov = Row::new("mov", Write).ints().rm(0x8b).mr(0x89).is(Facts::RELAXABLE)
        .group(&[MI], 0xc7, 0, Imm::Capped).forms(&[RI], Layout::InOpcode, 0xb8, Imm::Full);
    /// What `Mov` becomes for a small negative number.
    MovSigned = Row::new("mov", Write).ints_from(8).group(&[RI], 0xc7, 0, Imm::Capped);
    /// A symbol's address as a number, of 4 or 8 bytes.
    MovAddress = Row::new("mov", Write).widths(&[(4, "l", 0), (8, "absq", bits::REX_W)])
        .form(RS, Layout::InOpcode, 0xb8).traits(Traits::REMATERIALIZABLE);
    /// Clears a whole register, and destroys the flags.
    Zero = Row::new("xorl", Write).kinds(IntOf(4), IntOf(4)).form(R, Layout::TWICE, 0x31)
        .writes_flags();
    /// Extensions have the width of their result.
    Movzx8 = extend("movzb", 1, 0x0fb6);
    Movzx16 = extend("movzw", 2, 0x0fb7);
    Movzx32 = Row::new("movl", Write).kinds(IntOf(4), IntOf(4)).load(0x8b)
        .form(RR, Layout::RM_REG, 0x89);
    Movsx8 = extend("movsb", 1, 0x0fbe);
    Movsx16 = extend("movsw", 2, 0x0fbf);
    Movsx32 = extend("movsl", 4, 0x63);
    Lea = Row::new("lea", Write).ints_from(2).load(0x8d).traits(Traits::PURE);
    Cmov = Row::new("cmov", Modify).ints_from(2).rm(0x0f40).is(CONDITIONAL);
    /// Writes one byte.
    Set = Row::new("set", Write).kinds(IntOf(1), IntOf(1)).unary(0x0f90, 0).is(CONDITIONAL);
    Push = Row::new("push", Read).kinds(Pointer, Pointer).form(R, Layout::InOpcode, 0x50)
        .memory(0xff, 6);
    Pop = Row::new("pop", Write).kinds(Pointer, Pointer).form(R, Layout::InOpcode, 0x58)
        .is(Facts::HAS_EFFECT);
    RepMovs = string("rep movs", 0xf3a4);
    RepStos = string("rep stos", 0xf3aa);

    // Integer arithmetic.

    Add = alu("add", Modify, 0, ARITHMETIC).commutes();
    Or = alu("or", Modify, 1, LOGIC).commutes();
    And = alu("and", Modify, 4, LOGIC).commutes();
    Sub = alu("sub", Modify, 5, ARITHMETIC);
    Xor = alu("xor", Modify, 6, LOGIC).commutes();
    Cmp = alu("cmp", Read, 7, Facts::WRITES_FLAGS);
    Test = Row::new("test", Read).ints().load(0x85).mr(0x85).immediate(0xf7, 0, Imm::Capped)
        .accumulator(0xa9).writes_flags();
    Inc = unary("inc", Modify, 0xff, 0).is(ARITHMETIC);
    Dec = unary("dec", Modify, 0xff, 1).is(ARITHMETIC);
    Not = unary("not", Modify, 0xf7, 2);
    Neg = unary("neg", Modify, 0xf7, 3).is(ARITHMETIC);
    Imul = Row::new("imul", Modify).ints_from(2).rm(0x0faf).writes_flags().commutes();
    ImulImm = Row::new("imul", Write).ints_from(2).writes_flags()
        .forms(&[RRI, RMI], Layout::REG_RM, 0x69, Imm::Shortest);
    /// `[def rax, def rdx, factor, use rax]`. At width 1 the product is in `ax`.
    MulWide = unary("mul", Read, 0xf7, 4).writes_flags();
    ImulWide = unary("imul", Read, 0xf7, 5).writes_flags();
    /// `[def rax, def rdx, divisor, use rax, use rdx]`. At width 1 it divides `ax`.
    Div = unary("div", Read, 0xf7, 6).writes_flags();
    Idiv = unary("idiv", Read, 0xf7, 7).writes_flags();
    /// `[def rdx, use rax]`: `cwd`, `cdq` or `cqo`.
    SignToRdx = bare("c", 0x99).traits(Traits::PURE)
        .widths(&[(2, "wtd", bits::WORD), (4, "ltd", 0), (8, "qto", bits::REX_W)]);

    // Bits.

    Rol = shift("rol", 0);
    Ror = shift("ror", 1);
    Shl = shift("shl", 4);
    Shr = shift("shr", 5);
    Sar = shift("sar", 7);
    Shld = double_shift("shld", 0x0fa4);
    Shrd = double_shift("shrd", 0x0fac);
    Bt = bit_test("bt", Read, 4);
    Bsf = bit_count("bsf", 0x0fbc);
    Bsr = bit_count("bsr", 0x0fbd);
    Tzcnt = bit_count("tzcnt", 0xf30fbc).needs(Needs::BMI);
    Lzcnt = bit_count("lzcnt", 0xf30fbd).needs(Needs::LZCNT);
    Popcnt = bit_count("popcnt", 0xf30fb8).needs(Needs::POPCNT);
    Bswap = Row::new("bswap", Modify).ints_from(4).form(R, Layout::InOpcode, 0x0fc8);
    /// The width is that of the data.
    Crc32 = Row::new("crc32", Modify).ints().kinds(Widened, Int).rm(0xf20f38f1).needs(Needs::CRC32);
    Bextr = bmi_rmr("bextr", 0x0f38f7, Needs::BMI).writes_flags();
    Bzhi = bmi_rmr("bzhi", 0x0f38f5, Needs::BMI2).writes_flags();
    Pdep = bmi_rrm("pdep", 0xf20f38f5, Needs::BMI2);
    Pext = bmi_rrm("pext", 0xf30f38f5, Needs::BMI2);
    Shlx = bmi_rmr("shlx", 0x660f38f7, Needs::BMI2);
    Shrx = bmi_rmr("shrx", 0xf20f38f7, Needs::BMI2);
    Sarx = bmi_rmr("sarx", 0xf30f38f7, Needs::BMI2);

    // Atomics and the system.

    /// `MR`: `[def tied to 1, use, address]`, as is `LockXadd`.
    Xchg = Row::new("xchg", Read).ints().store(0x87);
    LockXadd = Row::new("xadd", Read).ints().store(0x0fc1).writes_flags().locked();
    /// `MR`: `[def rax, new, use rax, address]`.
    LockCmpxchg = Row::new("cmpxchg", Read).ints().store(0x0fb1).writes_flags().locked();
    /// Of 8 or 16 bytes.
    LockCmpxchgPair = Row::new("cmpxchg", Read).memory(0x0fc7, 1).writes_flags().locked()
        .widths(&[(8, "8b", 0), (16, "16b", bits::REX_W)]).needs_at(&[16], Needs::CX16);
    LockAdd = alu("add", Modify, 0, ARITHMETIC).locked();
    LockOr = alu("or", Modify, 1, LOGIC).locked();
    LockAnd = alu("and", Modify, 4, LOGIC).locked();
    LockSub = alu("sub", Modify, 5, ARITHMETIC).locked();
    LockXor = alu("xor", Modify, 6, LOGIC).locked();
    Lfence = fixed("lfence", 0x0fae, 0xe8);
    Mfence = fixed("mfence", 0x0fae, 0xf0);
    Sfence = fixed("sfence", 0x0fae, 0xf8);
    Pause = bare("pause", 0xf390);
    PrefetchNta = prefetch("prefetchnta", 0x0f18, 0);
    PrefetchT0 = prefetch("prefetcht0", 0x0f18, 1);
    PrefetchT1 = prefetch("prefetcht1", 0x0f18, 2);
    PrefetchT2 = prefetch("prefetcht2", 0x0f18, 3);
    PrefetchW = prefetch("prefetchw", 0x0f0d, 1);
    Clflush = prefetch("clflush", 0x0fae, 7);
    Ldmxcsr = Row::new("ldmxcsr", Read).memory(0x0fae, 2);
    Stmxcsr = Row::new("stmxcsr", Read).memory(0x0fae, 3);
    Rdtsc = bare("rdtsc", 0x0f31);
    Xgetbv = fixed("xgetbv", 0x0f01, 0xd0);
    Int3 = bare("int3", 0xcc);
    Ud2 = bare("ud2", 0x0f0b);

    // Control.

    /// `[results..., target if it is a register, arguments..., address]`. The high half of the
    /// immediate counts the bytes that the callee pops, which are given back to the stack at once.
    Call = call();
    Invoke = call().traits(Traits::TERMINATOR);
    /// Its target and address must be in [`TAIL_CALL_CLASS`](super::registers::TAIL_CALL_CLASS).
    TailCall = indirect("jmp", 4).form(S, Layout::Plain, 0xe9).is(Facts::NO_FOLD).traits(LEAVES);
    /// `I` pops that many bytes of arguments.
    Ret = bare("ret", 0xc3).forms(&[I], Layout::Plain, 0xc2, Imm::Word).traits(LEAVES);
    /// To the first successor if the condition holds, or else to the second.
    Branch = expands(Bare, Read).is(CONDITIONAL).traits(Traits::TERMINATOR);
    JumpIndirect = indirect("jmp", 4).traits(Traits::TERMINATOR.union(Traits::INDIRECT));
    /// `S`: `[def rax]`. The call of `__tls_get_addr` that linkers recognise, for an address
    /// through `TlsGeneral` or `TlsModule`. It destroys what any call does.
    TlsCall = expands(S, Read).writes_flags().traits(Traits::CALL);
    /// `R`: `[def]`. The base of position-independent code in 32-bit mode: the address of this
    /// instruction, or that of the global offset table. Frame layout puts a `CallNext` before it.
    LabelBase = expands(R, Write).is(Facts::HAS_EFFECT).traits(Traits::UNIQUE);
    GotBase = expands(R, Write).writes_flags().traits(Traits::UNIQUE);
    /// `R`: `[use]`. The second half of `GotBase`, which frame layout puts right after it.
    AddGot = expands(R, Read).writes_flags();
    /// Pushes the address of the next instruction.
    CallNext = expands(Bare, Read);
    /// `R`: `[def]`. The lowest address of the stack, the area for outgoing arguments aside.
    StackTop = expands(R, Write).is(Facts::HAS_EFFECT);
    /// `R`: `[use]`. Moves the stack pointer so that `StackTop` gives this address.
    SetStackTop = expands(R, Read);
    /// `R`: `[use]`. Moves the stack pointer to this address, and touches each page on the way.
    ProbeStack = expands(R, Read).writes_flags();

    // Moves of floats and vectors.

    ZeroVector = vector("xorps", Write).form(R, Layout::TWICE, 0x0f57)
        .traits(Traits::REMATERIALIZABLE);
    OnesVector = vector("pcmpeqd", Write).form(R, Layout::TWICE, 0x660f76)
        .traits(Traits::REMATERIALIZABLE);
    /// Loads a float or a double and clears the other lanes, or stores one.
    MovScalar = scalar("mov", Write).load(0x0f10).store(0x0f11);
    /// Replaces the low lane.
    MergeScalar = scalar("mov", Modify).form(RR, Layout::REG_RM, 0x0f10);
    /// `movd` or `movq`, which clears the other lanes.
    MovToVector = across_banks(XMM, Int).form(RR, Layout::REG_RM, 0x660f6e);
    MovFromVector = across_banks(Int, XMM).form(RR, Layout::RM_REG, 0x660f7e);
    Movaps = vector("movaps", Write).rm(0x0f28).store(0x0f29);
    Movups = vector("movups", Write).rm(0x0f10).store(0x0f11);
    Movlps = vector("movlps", Modify).load(0x0f12).store(0x0f13);
    Movhps = vector("movhps", Modify).load(0x0f16).store(0x0f17);
    MovmskPacked = packed("movmsk", Write).kinds(IntOf(4), XMM).form(RR, Layout::REG_RM, 0x0f50);
    Pmovmskb = Row::new("pmovmskb", Write).kinds(IntOf(4), XMM).form(RR, Layout::REG_RM, 0x660fd7);

    // One float or double. A row that only writes leaves anything in the other lanes.

    AddScalar = scalar("add", Modify).rm(0x0f58).commutes();
    MulScalar = scalar("mul", Modify).rm(0x0f59).commutes();
    SubScalar = scalar("sub", Modify).rm(0x0f5c);
    MinScalar = scalar("min", Modify).rm(0x0f5d);
    DivScalar = scalar("div", Modify).rm(0x0f5e);
    MaxScalar = scalar("max", Modify).rm(0x0f5f);
    SqrtScalar = scalar("sqrt", Write).rm(0x0f51).is(Facts::MERGES);
    Rsqrtss = convert("rsqrtss", 0xf30f52, 4).is(Facts::MERGES);
    Rcpss = convert("rcpss", 0xf30f53, 4).is(Facts::MERGES);
    RoundScalar = Row::new("round", Write).kinds(Lane, Lane).widths(&[(4, "ss", 0), (8, "sd", 1)])
        .rmi(0x660f3a0a).needs(Needs::SSE41).is(Facts::MERGES);
    CmpScalar = scalar("cmp", Modify).rmi(0x0fc2);
    Ucomi = scalar_compare("ucomi", 0x0f2e);
    /// `second * third + first`, over the first.
    Fmadd231 = fma("vfmadd231", 0x660f38b9);

    // Conversions. One from or to a general register has that register's width.

    Cvtsi2ss = from_int("cvtsi2ss", 0xf30f2a);
    Cvtsi2sd = from_int("cvtsi2sd", 0xf20f2a);
    Cvttss2si = to_int("cvttss2si", 0xf30f2c, 4);
    Cvttsd2si = to_int("cvttsd2si", 0xf20f2c, 8);
    Cvtss2si = to_int("cvtss2si", 0xf30f2d, 4);
    Cvtsd2si = to_int("cvtsd2si", 0xf20f2d, 8);
    Cvtss2sd = convert("cvtss2sd", 0xf30f5a, 4).is(Facts::MERGES);
    Cvtsd2ss = convert("cvtsd2ss", 0xf20f5a, 8).is(Facts::MERGES);
    Cvtps2pd = convert("cvtps2pd", 0x0f5a, 8);
    Cvtpd2ps = convert("cvtpd2ps", 0x660f5a, 16);
    Cvtdq2ps = convert("cvtdq2ps", 0x0f5b, 16);
    Cvtps2dq = convert("cvtps2dq", 0x660f5b, 16);
    Cvttps2dq = convert("cvttps2dq", 0xf30f5b, 16);
    Cvtdq2pd = convert("cvtdq2pd", 0xf30fe6, 8);
    Cvtpd2dq = convert("cvtpd2dq", 0xf20fe6, 16);
    Cvttpd2dq = convert("cvttpd2dq", 0x660fe6, 16);
    Cvtps2ph = Row::new("vcvtps2ph", Write).kinds(Vector(8), XMM).needs(Needs::F16C)
        .vex(&[RRI, MRI], Layout::RM_REG, bits::of(0x660f3a1d), Imm::Byte);

    // Four floats or two doubles.

    AddPacked = packed("add", Modify).rm(0x0f58).commutes();
    MulPacked = packed("mul", Modify).rm(0x0f59).commutes();
    SubPacked = packed("sub", Modify).rm(0x0f5c);
    MinPacked = packed("min", Modify).rm(0x0f5d);
    DivPacked = packed("div", Modify).rm(0x0f5e);
    MaxPacked = packed("max", Modify).rm(0x0f5f);
    SqrtPacked = packed("sqrt", Write).rm(0x0f51);
    Rsqrtps = convert("rsqrtps", 0x0f52, 16);
    Rcpps = convert("rcpps", 0x0f53, 16);
    AndPacked = packed("and", Modify).rm(0x0f54).commutes();
    AndnPacked = packed("andn", Modify).rm(0x0f55);
    OrPacked = packed("or", Modify).rm(0x0f56).commutes();
    XorPacked = packed("xor", Modify).rm(0x0f57).commutes();
    CmpPacked = packed("cmp", Modify).rmi(0x0fc2);
    ShufPacked = packed("shuf", Modify).rmi(0x0fc6);
    HaddPacked = horizontal("hadd", 0x0f7c);
    HsubPacked = horizontal("hsub", 0x0f7d);
    AddsubPacked = horizontal("addsub", 0x0fd0);
    RoundPacked = packed41("round", Write).rmi(0x660f3a08);
    /// The mask is an implicit use of `xmm0`, as it is for `Pblendvb`.
    BlendvPacked = packed41("blendv", Modify).rm(0x660f3814);
    DotPacked = packed41("dp", Modify).rmi(0x660f3a40);
    Insertps = vector("insertps", Modify).rmi(0x660f3a21).needs(Needs::SSE41).is(Facts::NO_FOLD);

    // Integer lanes.

    Pand = binary("pand", 0x660fdb).commutes();
    Pandn = binary("pandn", 0x660fdf);
    Por = binary("por", 0x660feb).commutes();
    Pxor = binary("pxor", 0x660fef).commutes();
    Ptest = vector("ptest", Read).rm(0x660f3817).writes_flags().needs(Needs::SSE41);
    Padd = lanes("padd", [0x0ffc, 0x0ffd, 0x0ffe, 0x0fd4]).commutes();
    Psub = lanes("psub", [0x0ff8, 0x0ff9, 0x0ffa, 0x0ffb]);
    Padds = lanes("padds", [0x0fec, 0x0fed, 0, 0]).commutes();
    Paddus = lanes("paddus", [0x0fdc, 0x0fdd, 0, 0]).commutes();
    Psubs = lanes("psubs", [0x0fe8, 0x0fe9, 0, 0]);
    Psubus = lanes("psubus", [0x0fd8, 0x0fd9, 0, 0]);
    Pavg = lanes("pavg", [0x0fe0, 0x0fe3, 0, 0]).commutes();
    Pmull = lanes("pmull", [0, 0x0fd5, 0x0f3840, 0]).needs_at(&[4], Needs::SSE41).commutes();
    Pmulhw = binary("pmulhw", 0x660fe5).commutes();
    Pmulhuw = binary("pmulhuw", 0x660fe4).commutes();
    Pmulhrsw = binary("pmulhrsw", 0x660f380b).needs(Needs::SSSE3).commutes();
    Pmuludq = binary("pmuludq", 0x660ff4).commutes();
    Pmaddwd = binary("pmaddwd", 0x660ff5).commutes();
    Pmaddubsw = binary("pmaddubsw", 0x660f3804).needs(Needs::SSSE3);
    Psadbw = binary("psadbw", 0x660ff6).commutes();
    Mpsadbw = vector("mpsadbw", Modify).rmi(0x660f3a42).needs(Needs::SSE41);
    Pmins = lanes("pmins", [0x0f3838, 0x0fea, 0x0f3839, 0]).needs_at(&[1, 4], Needs::SSE41)
        .commutes();
    Pmaxs = lanes("pmaxs", [0x0f383c, 0x0fee, 0x0f383d, 0]).needs_at(&[1, 4], Needs::SSE41)
        .commutes();
    Pminu = lanes("pminu", [0x0fda, 0x0f383a, 0x0f383b, 0]).needs_at(&[2, 4], Needs::SSE41)
        .commutes();
    Pmaxu = lanes("pmaxu", [0x0fde, 0x0f383e, 0x0f383f, 0]).needs_at(&[2, 4], Needs::SSE41)
        .commutes();
    Phminposuw = convert("phminposuw", 0x660f3841, 16).needs(Needs::SSE41);
    Pabs = unary_lanes("pabs", [0x0f381c, 0x0f381d, 0x0f381e, 0]).needs(Needs::SSSE3);
    Psign = lanes("psign", [0x0f3808, 0x0f3809, 0x0f380a, 0]).needs(Needs::SSSE3);
    Phadd = lanes("phadd", [0, 0x0f3801, 0x0f3802, 0]).needs(Needs::SSSE3);
    Phsub = lanes("phsub", [0, 0x0f3805, 0x0f3806, 0]).needs(Needs::SSSE3);
    Phaddsw = binary("phaddsw", 0x660f3803).needs(Needs::SSSE3);
    Phsubsw = binary("phsubsw", 0x660f3807).needs(Needs::SSSE3);
    Pcmpeq = lanes("pcmpeq", [0x0f74, 0x0f75, 0x0f76, 0x0f3829]).needs_at(&[8], Needs::SSE41)
        .commutes();
    Pcmpgt = lanes("pcmpgt", [0x0f64, 0x0f65, 0x0f66, 0x0f3837]).needs_at(&[8], Needs::SSE42);
    Pcmpestrm = string_compare("pcmpestrm", 0x660f3a60);
    Pcmpestri = string_compare("pcmpestri", 0x660f3a61);
    Pcmpistrm = string_compare("pcmpistrm", 0x660f3a62);
    Pcmpistri = string_compare("pcmpistri", 0x660f3a63);
    Psll = lane_shift("psll", 0x660ff1, 6, 8);
    Psrl = lane_shift("psrl", 0x660fd1, 2, 8);
    Psra = lane_shift("psra", 0x660fe1, 4, 4);
    Pslldq = vector("pslldq", Modify).group(&[RI], 0x660f73, 7, Imm::Byte);
    Psrldq = vector("psrldq", Modify).group(&[RI], 0x660f73, 3, Imm::Byte);

    // Moving lanes. The width is that of the source's lanes.

    Punpckl = unpack("punpckl", [0x0f60, 0x0f61, 0x0f62, 0x0f6c]);
    Punpckh = unpack("punpckh", [0x0f68, 0x0f69, 0x0f6a, 0x0f6d]);
    Packss = pack("packss", 0x0f63, 0x0f6b);
    Packus = pack("packus", 0x0f67, 0x0f382b).needs_at(&[4], Needs::SSE41);
    Pshufd = vector("pshufd", Write).rmi(0x660f70);
    Pshuflw = vector("pshuflw", Write).rmi(0xf20f70);
    Pshufhw = vector("pshufhw", Write).rmi(0xf30f70);
    Pshufb = binary("pshufb", 0x660f3800).needs(Needs::SSSE3);
    Palignr = vector("palignr", Modify).rmi(0x660f3a0f).needs(Needs::SSSE3);
    Pblendvb = binary("pblendvb", 0x660f3810).needs(Needs::SSE41);
    Pinsr = lane_insert();
    /// Of 1, 4 or 8 bytes.
    Pextr = lane_extract();
    Pextrw = Row::new("pextrw", Write).kinds(IntOf(4), XMM)
        .forms(&[RRI], Layout::REG_RM, bits::of(0x660fc5), Imm::Byte);
    PextrwStore = vector("pextrw", Read).needs(Needs::SSE41)
        .forms(&[MRI], Layout::RM_REG, bits::of(0x660f3a15), Imm::Byte);

    // Cryptography.

    Aesimc = convert("aesimc", 0x660f38db, 16).needs(Needs::AES);
    Aesenc = binary("aesenc", 0x660f38dc).needs(Needs::AES);
    Aesenclast = binary("aesenclast", 0x660f38dd).needs(Needs::AES);
    Aesdec = binary("aesdec", 0x660f38de).needs(Needs::AES);
    Aesdeclast = binary("aesdeclast", 0x660f38df).needs(Needs::AES);
    Aeskeygenassist = vector("aeskeygenassist", Write).rmi(0x660f3adf).needs(Needs::AES);
    Pclmulqdq = vector("pclmulqdq", Modify).rmi(0x660f3a44).needs(Needs::PCLMUL);
    Sha1rnds4 = vector("sha1rnds4", Modify).rmi(0x0f3acc).needs(Needs::SHA);
    Sha1nexte = binary("sha1nexte", 0x0f38c8).needs(Needs::SHA);
    Sha1msg1 = binary("sha1msg1", 0x0f38c9).needs(Needs::SHA);
    Sha1msg2 = binary("sha1msg2", 0x0f38ca).needs(Needs::SHA);
    /// Uses `xmm0` implicitly.
    Sha256rnds2 = binary("sha256rnds2", 0x0f38cb).needs(Needs::SHA);
    Sha256msg1 = binary("sha256msg1", 0x0f38cc).needs(Needs::SHA);
    Sha256msg2 = binary("sha256msg2", 0x0f38cd).needs(Needs::SHA);

    // The x87 stack, which is not allocated: selection pushes and pops it in balance.

    /// Of 4, 8 or 10 bytes, as is `Fstp`.
    Fld = x87("fld", [(4, "s", 0xd9, 0), (8, "l", 0xdd, 0), (10, "t", 0xdb, 5)]);
    Fstp = x87("fstp", [(4, "s", 0xd9, 3), (8, "l", 0xdd, 3), (10, "t", 0xdb, 7)]);
    Fild = x87("fild", [(2, "s", 0xdf, 0), (4, "l", 0xdb, 0), (8, "ll", 0xdf, 5)]);
    Fistp = x87("fistp", [(2, "s", 0xdf, 3), (4, "l", 0xdb, 3), (8, "ll", 0xdf, 7)]);
    Fldcw = Row::new("fldcw", Read).memory(0xd9, 5);
    Fnstcw = Row::new("fnstcw", Read).memory(0xd9, 7);
    Faddp = fixed("faddp %st, %st(1)", 0xde, 0xc1);
    Fmulp = fixed("fmulp %st, %st(1)", 0xde, 0xc9);
    /// Replaces both with `st1 - st0`. AT&T syntax calls this the reversed form.
    Fsubp = fixed("fsubrp %st, %st(1)", 0xde, 0xe9);
    /// Replaces both with `st1 / st0`.
    Fdivp = fixed("fdivrp %st, %st(1)", 0xde, 0xf9);
    Fsqrt = fixed("fsqrt", 0xd9, 0xfa);
    /// Compares `st0` with `st1` as `Ucomi` does, and pops one.
    Fucomip = fixed("fucomip %st(1), %st", 0xdf, 0xe9).writes_flags();
    Fxch = fixed("fxch %st(1)", 0xd9, 0xc9);
    Fdup = fixed("fld %st(0)", 0xd9, 0xc0);
    Fpop = fixed("fstp %st(0)", 0xdd, 0xd8);
}
