//! A text in which git has left conflict markers.

/// The two texts that git could not merge.
pub(crate) struct Sides {
    pub ours: String,
    pub theirs: String,
    /// The lines outside every conflict.
    pub agreed: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Agreed,
    Ours,
    /// Git's `diff3` style also shows the common ancestor.
    Base,
    Theirs,
}

/// Returns none for a text without a whole conflict.
pub(crate) fn sides(text: &str) -> Option<Sides> {
    let mut sides = Sides {
        ours: String::new(),
        theirs: String::new(),
        agreed: String::new(),
    };
    let mut part = Part::Agreed;
    let mut has_conflict = false;
    for line in text.split_inclusive('\n') {
        match part {
            Part::Agreed if line.starts_with("<<<<<<< ") => part = Part::Ours,
            Part::Ours if line.starts_with("|||||||") => part = Part::Base,
            Part::Ours | Part::Base if line.trim_end() == "=======" => part = Part::Theirs,
            Part::Theirs if line.starts_with(">>>>>>> ") => {
                part = Part::Agreed;
                has_conflict = true;
            }
            Part::Agreed => {
                sides.ours += line;
                sides.theirs += line;
                sides.agreed += line;
            }
            Part::Ours => sides.ours += line,
            Part::Theirs => sides.theirs += line,
            Part::Base => {}
        }
    }
    (has_conflict && part == Part::Agreed).then_some(sides)
}
