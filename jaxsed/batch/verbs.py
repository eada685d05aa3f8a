"""Every analysis. One entry here makes its command, and lets a batch file name it.

The entry "GROUP VERB" calls ``jaxsed.GROUP.VERB(*inputs, **options)``.
"""

from pathlib import Path

from jaxsed.batch.verb import Input, Verb
from jaxsed.settings import assays, cryoem, crystal, design, ensemble, nmr, pools, saxs, se, xfel
from jaxsed.settings.direct import ReactionFit
from jaxsed.settings.isotherm import IsothermFit
from jaxsed.settings.manifold import Embedding
from jaxsed.settings.scans import EquilibriumChoice, ScanChoice
from jaxsed.settings.simulation import VelocitySimulation
from jaxsed.settings.sv import VelocityFit

GROUPS = {
    "sv": "Sedimentation velocity.",
    "se": "Sedimentation equilibrium.",
    "rdc": "Residual dipolar couplings.",
    "pcs": "Pseudocontact shifts.",
    "pre": "Paramagnetic relaxation enhancement.",
    "csp": "Chemical shift perturbation.",
    "saxs": "Small-angle X-ray scattering.",
    "ensemble": "Conformational ensembles.",
    "manifold": "Manifolds of any snapshots.",
    "assay": "Routine assays of a protein sample.",
    "crystal": "Which samples deserve crystallization trials.",
    "cryoem": "Single-particle cryo-EM.",
    "xfel": "Single-particle X-ray diffraction.",
}

SCANS = Input("scans", "A folder, scan files or an archive.", many=True)
POOL = Input(
    "pool",
    "Structure files or their folder, a trajectory, or the folder of an ensemble sample.",
    many=True,
)
_STRUCTURE = Input("structure", "A PDB or mmCIF file.")
_SERIES = Input(
    "table",
    "A table with a row for each sample. Columns: 'A (uM)' and 'B (uM)', or 'c (uM)' for monomer "
    "and dimer; then 'result', the folder of its sv fit, or 'sw', 'reaction_s' and "
    "'reaction_fraction'.",
)
_SCAN_SERIES = Input(
    "table",
    "A table with a row for each sample. Columns: 'A (uM)' and 'B (uM)', or 'c (uM)' for monomer "
    "and dimer; then 'scans', the folder of its scans or of its sv fit, and perhaps 'cell'.",
)
_PAIRS = Input(
    "inputs", "Pairs of files, or folders of predictions.", many=True, metavar="MATRIX DATA..."
)
_EXPORT = Input("file", "An instrument's export, or a plain table.")
_SHEET = Input("table", "A sample sheet: CSV, a workbook or FASTA.")
_PARTICLES = Input("particles", "A RELION STAR or cryoSPARC .cs file.")
_PHOTONS = Input(
    "photons",
    "CXI, .emc, HDF5 or .npy files of one detector, or the folder of a simulation.",
    many=True,
)
_AUTOMATIC = "Whatever is not given comes from the data."


def _pairs(paths: list[Path]) -> tuple[list[Path], list[Path | None]]:
    matrices, data, rest = [], [], list(paths)
    while rest:
        matrices.append(first := rest.pop(0))
        data.append(
            rest.pop(0) if rest and not (first.is_dir() or first.name == "result.h5") else None
        )
    return matrices, data


_ALL = (
    Verb(
        "sv fit",
        f"Fit c(s), or another model, to one run. {_AUTOMATIC}",
        (SCANS,),
        (VelocityFit,),
        suffix="{model}",
        reading=ScanChoice,
        together=True,
        headline=("rmsd", "peak_s20w", "peak_molar_mass_kda", "peak_fraction", "overall_s20w"),
    ),
    Verb(
        "sv simulate",
        "Write Beckman scan files of a mixture or a reacting system, with noise.",
        (),
        (VelocitySimulation,),
        suffix="simulated-scans",
        named_after=None,
    ),
    Verb(
        "sv isotherm",
        "Fit K_D and the s of the complex to a concentration series.",
        (_SERIES,),
        (IsothermFit,),
        headline=("kd_um", "s_ab"),
    ),
    Verb(
        "sv reaction",
        "Fit K_D, s and mass directly to all scans of a concentration series.",
        (_SCAN_SERIES,),
        (ReactionFit, ScanChoice),
        headline=("kd_um", "s_ab"),
    ),
    Verb(
        "sv design",
        "Choose the speed, column and run time that measure one quantity best.",
        (),
        (design.VelocityDesign,),
        suffix="sv-design",
        named_after=None,
        headline=("rpm", "column_cm", "hours", "error", "gain"),
    ),
    Verb(
        "se fit",
        f"Fit c(M), or one species, to a cell's speeds. {_AUTOMATIC}",
        (SCANS,),
        (se.EquilibriumFit,),
        suffix="{model}",
        reading=EquilibriumChoice,
        headline=("rmsd", "weight_average_kda", "peak_molar_mass_kda", "peak_fraction"),
    ),
    Verb(
        "se simulate",
        "Write Beckman scan files of a mixture on its way to equilibrium at several speeds.",
        (),
        (se.EquilibriumSimulation,),
        suffix="simulated-scans",
        named_after=None,
    ),
    Verb(
        "se design",
        "Choose the speeds, column and run time that measure one quantity best.",
        (),
        (design.EquilibriumDesign,),
        suffix="se-design",
        named_after=None,
        headline=("column_cm", "hours", "error", "gain"),
    ),
    Verb(
        "rdc fit",
        "Fit an alignment tensor by SVD, and compare it with the steric prediction.",
        (_STRUCTURE, Input("rdcs", "PALES, Xplor, NMR-STAR, NEF, PATI or a table.")),
        (nmr.RdcFit,),
        suffix="rdc",
        named_after=-1,
        headline=("q", "da_hz", "rhombicity"),
    ),
    Verb(
        "rdc predict",
        "Predict the steric alignment tensor and the N-H couplings, without data.",
        (_STRUCTURE,),
        (nmr.RdcPredict,),
        suffix="rdc",
        headline=("da_hz", "rhombicity"),
    ),
    Verb(
        "pcs fit",
        "Fit the susceptibility tensor and the position of the metal.",
        (_STRUCTURE, Input("shifts", "An .npc file, Xplor restraints or a table.")),
        (nmr.PcsFit,),
        suffix="pcs",
        named_after=-1,
        headline=("q", "axial", "rhombic"),
    ),
    Verb(
        "pre predict",
        "Predict Gamma2 and intensity ratios for a spin label.",
        (
            Input("structures", "A structure, or a pool to average over."),
            Input("data", "Rates or ratios to compare with.", optional=True),
        ),
        (nmr.PreData,),
        suffix="pre",
        named_after=-1,
    ),
    Verb(
        "csp compare",
        "Combine the changes of each amide's 1H and 15N shifts.",
        (
            Input("reference", "Amide shifts: a Sparky, NMR-STAR or NEF file, or a table."),
            Input("perturbed", "Those of the other state."),
        ),
        (nmr.ShiftComparison,),
        suffix="csp",
        named_after=-1,
        headline=("mean_ppm",),
    ),
    Verb(
        "saxs fit",
        "Fit a structure's profile, with excluded volume and hydration, to a measured curve.",
        (_STRUCTURE, Input("curve", "Columns of q, intensity and error.")),
        (saxs.SaxsFit,),
        suffix="saxs",
        headline=("chi2", "rg", "rg_guinier"),
    ),
    Verb(
        "ensemble sample",
        "Make a pool of clash-free conformers by turning the torsions of a linker.",
        (_STRUCTURE,),
        (pools.PoolSample,),
        suffix="pool",
        headline=("n_conformers", "rg_mean"),
    ),
    Verb(
        "ensemble predict",
        "Predict RDC, SAXS, PCS and PRE data for each conformer of a pool.",
        (POOL,),
        (pools.PoolPredict, saxs.SaxsPrediction, nmr.NmrPrediction),
        headline=("n_conformers", "effective_rank"),
    ),
    Verb(
        "ensemble rank",
        "Say how many conformers the data can tell apart.",
        (_PAIRS,),
        (ensemble.Ranking,),
        arrange=_pairs,
        headline=("effective_rank",),
    ),
    Verb(
        "ensemble select",
        "Find the few conformers that fit best, for each ensemble size.",
        (_PAIRS,),
        (ensemble.Selection,),
        arrange=_pairs,
        headline=("chosen_size", "chi2_floor"),
    ),
    Verb(
        "ensemble reweight",
        "Find the weights closest to a prior that fit the data.",
        (_PAIRS,),
        (ensemble.Reweighting,),
        arrange=_pairs,
        headline=("chi2_before", "chi2_after", "effective_fraction"),
    ),
    Verb(
        "manifold embed",
        "Give each snapshot a few coordinates, by a diffusion map, Isomap or GTM.",
        (Input("points", "One snapshot per row: .npy, HDF5 or text."),),
        (Embedding,),
        suffix="manifold",
    ),
    Verb(
        "assay dsf",
        "Melting temperatures and curve shapes, for a whole plate.",
        (_EXPORT,),
        (assays.Dsf,),
        headline=("mean_tm", "mean_tw"),
    ),
    Verb(
        "assay sec",
        "Gaussian peaks of a size-exclusion run, and the purity of its pool.",
        (_EXPORT,),
        (assays.Sec,),
        uses_jax=False,
        headline=("peak_position", "peak_fraction", "sec_r1", "sec_pp"),
    ),
    Verb(
        "assay dls",
        "Radii, polydispersity and size distributions from light scattering.",
        (_EXPORT,),
        (assays.Dls,),
        headline=("sample_radius_nm", "sample_pdi"),
    ),
    Verb(
        "assay sequence",
        "Mass, hydropathy and disorder of proteins.",
        (Input("file", "A FASTA file."),),
        (crystal.Sequences,),
        headline=("sequence_mw", "sequence_gravy", "sequence_dis_max"),
    ),
    Verb(
        "crystal predict",
        "Each sample's outlook, by HyXG-1 or by a tree of your own.",
        (_SHEET,),
        (crystal.Predict,),
        suffix="outlook",
    ),
    Verb(
        "crystal train",
        "Fit a tree to your own outcomes, and test it beside other models.",
        (_SHEET,),
        (crystal.Train,),
        suffix="tree",
    ),
    Verb(
        "cryoem simulate",
        "Write a STAR file and stacks of noisy projections, with the truth beside them.",
        (Input("states", "An MRC map, or a model, for each state.", many=True),),
        (cryoem.ParticleSimulation,),
        suffix="simulated-particles",
        named_after=None,
    ),
    Verb(
        "cryoem sort",
        "Sort particles with poses into states, and map each state.",
        (_PARTICLES,),
        (cryoem.Sorting,),
        suffix="states",
    ),
    Verb(
        "cryoem orient",
        "Find the poses of an asymmetric particle, with no first map.",
        (_PARTICLES,),
        (cryoem.Orienting,),
        suffix="poses",
    ),
    Verb(
        "cryoem reconstruct",
        "Make a CTF-corrected map, half maps and their FSC.",
        (_PARTICLES,),
        (cryoem.Reconstruction,),
        suffix="map",
    ),
    Verb(
        "xfel simulate",
        "Simulate patterns of conformers in random orientations, with their ground truth.",
        (Input("structures", "PDB or mmCIF files, or a trajectory.", many=True),),
        (xfel.XfelSimulate,),
    ),
    Verb(
        "xfel sort",
        "Find the conformational states of the frames, or their place along a continuum.",
        (_PHOTONS,),
        (xfel.XfelSort, xfel.Reading),
    ),
    Verb(
        "xfel orient",
        "Find each frame's orientation, and check it against an independent half of the frames.",
        (_PHOTONS,),
        (xfel.Sorted, xfel.XfelOrient, xfel.Reading),
    ),
    Verb(
        "xfel reconstruct",
        "Merge each state's frames into 3-D intensities, and phase those to a density.",
        (_PHOTONS,),
        (xfel.Oriented, xfel.XfelReconstruct, xfel.Reading),
    ),
)
VERBS = {verb.command: verb for verb in _ALL}
