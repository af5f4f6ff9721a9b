"""Finding systems and staves on a page, and teaching the detector that helps."""
