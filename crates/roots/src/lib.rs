//! Files served from file_roots and pillar_roots.
