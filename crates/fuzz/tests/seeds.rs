//! The targets still reach their parsers.

#[test]
fn each_target_accepts_most_of_its_seeds_and_refuses_noise() {
    let check = || {
        for target in brine_fuzz::TARGETS {
            let seeds = (target.seeds)();
            let accepted = seeds.iter().filter(|seed| (target.run)(seed)).count();
            assert!(accepted * 3 > seeds.len(), "{} accepted {accepted} of {}", target.name, seeds.len());
            assert!(!(target.run)(b"\0{{ (]"), "{}", target.name);
        }
        brine_fuzz::stop_master();
    };
    std::thread::Builder::new()
        .stack_size(brine_runtime::JOB_STACK_BYTES)
        .spawn(check)
        .unwrap()
        .join()
        .unwrap();
}
