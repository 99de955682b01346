// One ability a person. family: 2, 3, 4 for the 2PL to 4PL; 5 GRM; 6 GPCM; 7 PCM.
data {
  int family, P, J, M, N;
  array[J + 1] int first;  // responses are sorted by item
  array[N] int person, y;
  vector[J] c_alpha, c_beta;
}
transformed data {
  array[N] int category;
  for (n in 1:N) category[n] = y[n] + 1;
}
parameters {
  vector[P] theta;
  vector<lower=0>[family == 7 ? 1 : J] a;  // for the PCM, the SD of ability
  array[family == 5 ? 0 : J] vector[M] b;
  array[family == 5 ? J : 0] ordered[M] thresholds;
  vector<lower=0, upper=1>[family == 3 || family == 4 ? J : 0] c;
  vector<lower=0, upper=1>[family == 4 ? J : 0] d;
}
model {
  theta ~ std_normal();
  a ~ lognormal(0.25, 0.6);
  if (size(c)) c ~ beta(c_alpha, c_beta);
  d ~ beta(18, 2);
  for (j in 1:J) {
    int from = first[j], to = first[j + 1] - 1;
    matrix[to - from + 1, 1] x = to_matrix(theta[person[from:to]]);
    if (family == 5) {
      thresholds[j] ~ normal(0, 2);
      category[from:to] ~ ordered_logistic_glm(x, [a[j]]', a[j] * thresholds[j]);
    } else {
      b[j] ~ normal(0, 2);
      if (family == 2)
        y[from:to] ~ bernoulli_logit_glm(x, -a[j] * b[j, 1], [a[j]]');
      else if (family < 5)
        y[from:to] ~ bernoulli(c[j] + ((family == 4 ? d[j] : 1) - c[j]) * inv_logit(a[j] * (x[:, 1] - b[j, 1])));
      else
        category[from:to] ~ categorical_logit_glm(
          x, -(family == 7 ? 1 : a[j]) * cumulative_sum(append_row(0, b[j])),
          to_matrix(a[family == 7 ? 1 : j] * linspaced_row_vector(M + 1, 0, M)));
    }
  }
}
