"""What can make one count doubtful. `counts.csv` has the keys, and the summary their meanings."""

CAVEAT = (
    "Clusters of similar calls are a proxy for animals, not a census: silent animals are missed,"
    " two that sound alike count as one, and one with two kinds of call can count as two."
)
DO_NOT_ADD = (
    "Do not add the counts up: the same animal may be in several, under another number in each."
)
CAUTIONS = {
    "no_calls": "No calls were detected. That does not show that no manatee was there.",
    "not_counted": "Too few detections could be measured, so there is no count.",
    "maybe_false_alarms": "False alarms alone could explain the detections, so there may have been"
    " no animal. Check them with `pam review`, and count again.",
    "too_few_calls": "Telling animals apart takes at least 8 calls, so fewer are given as one"
    " animal. The range allows one for each clearly different pitch.",
    "unstable": "No count has a majority of the resamples, so quote the range.",
    "crowded": "The voices crowd together, so the count is unsure and probably too low.",
    "many_strays": "Many calls fit no cluster. They may be false alarms, or animals that called too"
    " seldom to form one; the range allows for the latter.",
    "many_faint": "Many detections have no clear pitch, so faint animals may be missed.",
    "sampled": "Only some of the calls, drawn at random, were measured, so an animal that was"
    " rarely heard may be missed.",
    "audio_missing": "Some audio could not be read, so the count covers only part of the calls.",
    "time_unknown": "Recordings with no known time are counted together, however long they span.",
}
REASONS = {
    "not_sampled": "outside the random sample",
    "audio_missing": "the recording is missing or has changed",
    "no_clear_pitch": "no clear pitch",
    "no_cluster": "unlike any cluster",
    "too_few_calls": "too few in their period for this method",
}
"""Why a call is in `unassigned.csv`."""
