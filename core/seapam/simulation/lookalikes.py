"""The sounds that a detector of a baleen whale's calls must learn to pass over."""

from seapam.simulation import animal_sounds, polar_sounds, sea_sounds
from seapam.spec.study import Synthesiser

LOW_FREQUENCY_LOOKALIKES: dict[Synthesiser, float] = {
    # Baleen whales
    animal_sounds.rorqual: 1.2,
    animal_sounds.thumps: 0.8,
    animal_sounds.minke_train: 3,
    animal_sounds.bio_duck: 0.5,
    animal_sounds.boing: 0.4,
    # Toothed whales
    animal_sounds.killer_whale: 3.5,
    animal_sounds.killer_whale_pod: 2,
    animal_sounds.belugas: 1.8,
    animal_sounds.low_whistles: 0.7,
    animal_sounds.clicks: 0.5,
    # Seals
    animal_sounds.barks: 1.3,
    animal_sounds.bearded_seals: 1.5,
    animal_sounds.seal_colony: 0.4,
    animal_sounds.ross_seal: 1,
    animal_sounds.weddell_seal: 1,
    animal_sounds.leopard_seal: 0.8,
    animal_sounds.ribbon_seal: 0.4,
    animal_sounds.roar: 0.4,
    animal_sounds.walrus: 0.4,
    # Fish
    animal_sounds.reef: 3,
    animal_sounds.grunts: 2,
    animal_sounds.hoots: 1.2,
    animal_sounds.chirps: 1,
    animal_sounds.purr: 1.3,
    animal_sounds.drumming: 1.5,
    animal_sounds.grouper: 0.7,
    animal_sounds.rasp: 0.6,
    animal_sounds.chorus: 0.7,
    # Ice and waves
    polar_sounds.creak: 0.8,
    polar_sounds.squeal: 1,
    animal_sounds.puffs: 1.8,
    sea_sounds.noise_burst: 0.8,
    # People
    polar_sounds.airguns: 1,
    polar_sounds.strumming: 0.7,
    sea_sounds.vessel: 2.5,
    sea_sounds.hum: 1.5,
    sea_sounds.squeaking: 1.5,
    sea_sounds.spin_up: 0.8,
    sea_sounds.long_sweep: 0.9,
    sea_sounds.ping: 0.6,
    sea_sounds.bang: 0.8,
    sea_sounds.knock: 0.4,
}
"""Look-alikes below 3 kHz for a `Simulator`. Those most like a whale's call weigh most."""
