//! Seeded properties of the tables, on samples of every row in every form.

mod reference;
mod samples;

use samples::Samples;

use crate::{Inst, Opcode, Target, decode, encode, encoded_size, parse, print};

fn text_of(inst: &Inst, target: &Target) -> String {
    let mut text = String::new();
    print(inst, target, &mut text);
    text
}

fn bytes_of(inst: &Inst, target: &Target) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode(inst, target, &mut bytes).unwrap_or_else(|invalid| panic!("{}: {invalid}", text_of(inst, target)));
    bytes
}

/// What goes wrong on the way from `inst` to bytes and to text, and back from each.
fn round_trip(inst: &Inst, target: &Target) -> Result<(), String> {
    let (bytes, text) = (bytes_of(inst, target), text_of(inst, target));
    let check = |holds: bool, what: &str| {
        holds.then_some(()).ok_or_else(|| format!("{} {text} {bytes:02x?}: {what}", target.name()))
    };
    check(encoded_size(inst, target) == bytes.len(), "another size is foretold")?;
    let expected = Inst { opcode: samples::decoded_as(inst.opcode, target), ..inst.clone() };
    check(decode(&bytes, target) == Some((expected, bytes.len())), "it decodes to another")?;
    match parse(&text, target) {
        Ok(parsed) => {
            check(bytes_of(&parsed, target) == bytes && text_of(&parsed, target) == text, "it parses to another")
        }
        Err(error) => check(false, &error.message),
    }
}

#[test]
fn every_row_encodes_decodes_prints_and_parses_back_to_itself() {
    let (mut is_covered, mut faults) = (vec![false; Opcode::COUNT], Vec::new());
    for Samples { target, insts, missing, .. } in samples::of_every_row(1) {
        faults.extend(missing.iter().map(|row| format!("{} has no valid {row:?}", target.name())));
        faults.extend(insts.iter().filter_map(|inst| round_trip(inst, &target).err()));
        insts.iter().for_each(|inst| is_covered[inst.opcode.index()] = true);
    }
    faults.extend(
        Opcode::all().filter(|opcode| !is_covered[opcode.index()]).map(|opcode| format!("no processor has {opcode:?}")),
    );
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}

#[test]
fn random_bytes_are_refused_or_decode_within_their_length() {
    let (mut random, mut decoded) = (fastrand::Rng::with_seed(2), 0);
    for (_, target) in samples::targets() {
        for _ in 0..300 {
            // Sparse bits behind the first dword pass more of the checks for unused fields.
            let word = u128::from(random.u32(..)) | random.u128(..) & random.u128(..) & random.u128(..) << 32;
            let bytes = &word.to_le_bytes()[..random.usize(..=16)];
            if let Some((inst, size)) = decode(bytes, &target) {
                assert!(size <= bytes.len() && size.is_multiple_of(4), "{} {bytes:02x?}", target.name());
                let text = text_of(&inst, &target);
                assert!(text.is_ascii() && !text.contains("not on"), "{text}");
                decoded += 1;
            }
        }
    }
    assert!(decoded > 1000, "only {decoded} words decoded");
}

#[test]
fn damaged_text_is_refused_at_a_place_within_it_or_encodes() {
    let mut random = fastrand::Rng::with_seed(3);
    for cpu in ["gfx803", "gfx950", "gfx1201"] {
        let target = Target::new(cpu, "").unwrap();
        for opcode in Opcode::all().step_by(3) {
            let Some(inst) = samples::sample(opcode, crate::Form::Plain, &target, &mut random) else { continue };
            let mut text = text_of(&inst, &target);
            let at = random.usize(..text.len());
            text.replace_range(
                at..=at,
                random.choice(["", "9", "-", "|", "[", ":", ",", " ", "(", ".", "0x"]).unwrap(),
            );
            match parse(&text, &target) {
                Ok(inst) => assert_eq!(
                    decode(&bytes_of(&inst, &target), &target).map(|(inst, _)| inst.opcode),
                    Some(samples::decoded_as(inst.opcode, &target)),
                    "{text}"
                ),
                Err(error) => assert!(error.at <= text.len(), "{text}"),
            }
        }
    }
}
