"""The files of annotation tools: ELAN's documents and text exports, and BORIS's exports."""
