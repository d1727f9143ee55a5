# The public loan/application register of the Home Mortgage Disclosure Act, in its layout since 2018.
decision: action_taken
where: {action_taken: [1, 2, 3]}  # originated, approved but not accepted, denied
positive: [1, 2]
negative: [3]
favourable: 1
group: [derived_sex, derived_race, derived_ethnicity, applicant_age_above_62]
values:
  applicant_age_above_62: {"Yes": 62 or older, "No": under 62}
reference:
  derived_sex: Male
  derived_race: White
  derived_ethnicity: Not Hispanic or Latino
  applicant_age_above_62: under 62
missing:
  - NA
  - Exempt
  - Sex Not Available
  - Race Not Available
  - Ethnicity Not Available
  - Free Form Text Only
  - applicant_age=8888
  - co-applicant_age=8888
  - co-applicant_age=9999
