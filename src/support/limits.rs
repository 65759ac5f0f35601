//! What a blueprint may cost. Past any of these the command is refused.

pub const YAML_BYTES: u64 = 1 << 20;
/// Bytes that a YAML document may stand for once its aliases are expanded.
pub const YAML_EXPANDED_BYTES: usize = 4 << 20;
pub const YAML_DEPTH: usize = 64;
pub const FILES: usize = 100_000;
pub const OUTPUT_BYTES: u64 = 1 << 30;
/// The engine's fuel beyond one unit per byte of source: for one template, and for a whole render.
/// A unit buys one instruction or 64 bytes, so this bounds memory as well as time.
pub const TEMPLATE_FUEL: u64 = 2_000_000;
pub const RENDER_FUEL: u64 = 50_000_000;
/// Operators in a chain, or branches of one `if`. The engine's compiler recurses on each.
pub const EXPRESSION_DEPTH: usize = 500;
/// Brackets in a pattern or a Jinja tag, and lists and dictionaries that a template makes.
pub const VALUE_DEPTH: usize = 64;
pub const PRINTED_BYTES: usize = 16 << 20;
