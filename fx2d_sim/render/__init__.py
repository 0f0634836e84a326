"""State to picture. A `Drawing` describes a scene as marks, and one compiled painter serves every output."""
