//! Checks the boundaries of agent/.

mod architecture;

const RULES: &str = "tests/architecture/agent-loop.toml";

#[test]
fn boundaries_hold() {
    architecture::assert_none(architecture::check(RULES));
}

#[test]
fn every_rule_fires() {
    architecture::assert_none(architecture::self_test(RULES));
}
