"""The registry of export formats: one module per vendor."""

from gazedash.readers.formats import eyelink, gazepoint, imotions, ogama, pupil, smi, tobii

VENDORS = (eyelink, tobii, smi, gazepoint, pupil, ogama, imotions)
# The first match is used, so a tracker's own fixations take precedence over its samples.
FORMATS = sorted(
    (spec for vendor in VENDORS for spec in vendor.FORMATS), key=lambda spec: spec.has_samples
)
UNSUPPORTED_EXPORTS = [export for vendor in VENDORS for export in vendor.UNSUPPORTED_EXPORTS]
