{-# OPTIONS_GHC -fno-full-laziness -fno-cse #-}

-- | A heap whose counts can be read off this file, for the tests of the analyses.
--
-- > Stock [SEED]
--
-- It prints a root for each part. With a seed it holds random values instead, and prints what
-- sharing them would save. Each line "leak N" or "burst N" then adds N values of that constructor.
module Main (main, counted, doubled) where

import Control.Concurrent
import Control.DeepSeq (force)
import Control.Exception
import Control.Monad
import Data.Bits (shiftR)
import qualified Data.ByteString.Char8 as Bytes
import qualified Data.ByteString.Lazy as Lazy
import qualified Data.ByteString.Short as Short
import Data.IORef
import Data.List (isInfixOf)
import qualified Data.Map as Map
import qualified Data.Text as Text
import Foreign (castStablePtrToPtr, newStablePtr, ptrToWordPtr)
import GHC.Conc
import System.Environment (getArgs)
import System.IO
import System.IO.Unsafe (unsafePerformIO)
import System.Mem (performMajorGC)

data Customer = Customer !Int !Int

data Order = Order !Int Customer

data Tree = Twig | Branch !Int !Tree !Tree deriving (Eq, Ord)

data Growth = Leak !Int | Burst !Int | Waiting !Int | Argument !Int

data Formula = !Int :+ !Int

share :: String -> a -> IO ()
share name value = do
  pointer <- newStablePtr value
  putStrLn (name ++ " sp:" ++ show (toInteger (ptrToWordPtr (castStablePtrToPtr pointer))))

keep :: a -> IO ()
keep = void . newStablePtr
{-# NOINLINE keep #-}

-- | A list of that many separate values, each in weak head normal form.
several :: Int -> (Int -> a) -> IO [a]
several n make = foldM (\values i -> (: values) <$> evaluate (make i)) [] [1 .. n]
{-# NOINLINE several #-}

counted :: Int -> Maybe Int
counted n = Just (length (show n) * n) -- the common thunk
{-# NOINLINE counted #-}

doubled :: Customer -> Maybe Int
doubled customer = Just (case customer of Customer a b -> length (show a) * b) -- the rare thunk
{-# NOINLINE doubled #-}

-- | A new, evaluated copy. The number keeps the compiler from sharing it.
copy :: String -> Int -> String
copy text n = force (map (toEnum . (+ min 0 n) . fromEnum) text)
{-# NOINLINE copy #-}

-- | No two of its subtrees are equal.
tree :: Int -> Int -> Tree
tree label n
  | label > 7 + min 0 n = Twig
  | otherwise = Branch label (tree (2 * label) n) (tree (2 * label + 1) n)

weigh :: Growth -> Int -> Int -> String
weigh growth a b = growth `seq` show (a + b)
{-# NOINLINE weigh #-}

-- | The function is unknown here, so too few arguments make a PAP.
applied :: (a -> b) -> a -> IO b
applied function = evaluate . function
{-# NOINLINE applied #-}

records :: IO ()
records = do
  customers <- several 3 (\i -> Customer i i)
  share "orders" =<< several 300 (\i -> Order i $! customers !! (i `mod` 3))
  common <- several 200 (\i -> counted $! 1000 + i) -- the common call
  rare <- several 50 (\i -> doubled $! customers !! (i `mod` 3)) -- the rare call
  share "thunks" (common, rare)
  share "formulas" =<< several 2 (\i -> i :+ i)
  share "negative" =<< evaluate (negate (25 * length common))
  argument <- evaluate (Argument (length common))
  share "partial" =<< applied weigh argument

contents :: IO ()
contents = do
  share "strings" =<< several 10 (copy "=duplicate String")
  share "texts" =<< several 7 (Text.pack . copy "duplicate Text, caf\233")
  share "bytestrings" =<< several 5 (Bytes.pack . copy "duplicate ByteString")
  share "arrays" =<< several 4 (Short.pack . replicate 1000 . fromIntegral . min 1)
  share "trees" =<< several 6 (tree 1)
  share "string" =<< evaluate (copy "one na\239ve needle" 1)
  share "unfinished" =<< evaluate (take 5 (copy "not all evaluated" 1))
  whole <- evaluate (copy "head and shared tail" 1)
  share "suffixed" . (,) whole =<< evaluate (drop 9 whole)
  share "blob" =<< evaluate (Short.pack (take 12345 (cycle [0 .. 255])))
  share "chunks" =<< evaluate (force (Lazy.fromChunks (map Bytes.pack [copy "two " 1, "chunks"])))
  haystack <- evaluate (Bytes.pack (replicate 3000 'h' ++ "pin" ++ replicate 3000 'h'))
  share "slices" =<< several 50 (\i -> Bytes.drop (100 * i) haystack)
  let ring = copy "round and round " 1 ++ ring
  share "ring" =<< evaluate (length (take 40 ring) `seq` ring)

-- | Each small buffer is followed by enough dead ones to fill a block.
pinned :: IO ()
pinned = share "pinned" =<< forM [1 .. 400] small
  where
    small i = do
      _ <- several 40 (\n -> Bytes.replicate (100 + min 0 n) 'x')
      evaluate (Bytes.pack (show (1000 + i :: Int)))

-- | Starts a thread, waits until it blocks, and prints its number.
blocked :: String -> IO () -> IO ThreadId
blocked name action = do
  thread <- forkIO action
  labelThread thread name
  let wait = threadStatus thread >>= \status -> when (status == ThreadRunning) (yield >> wait)
  wait
  putStrLn (name ++ " " ++ last (words (show thread)))
  pure thread

descend :: MVar () -> Int -> IO ()
descend gate 0 = takeMVar gate
descend gate n = do
  value <- applied Waiting n
  descend gate (n - 1)
  keep value
{-# NOINLINE descend #-}

threads :: IO ()
threads = do
  [gate, other] <- replicateM 2 newEmptyMVar
  variable <- newTVarIO False
  keep (gate, other, variable)
  forM_ [1 .. 25 :: Int] $ \i -> blocked ("worker" ++ show i) (takeMVar gate)
  _ <- blocked "deep" (descend other 10000)
  _ <- blocked "transaction" (atomically (readTVar variable >>= \done -> unless done retry))
  stuck <- newIORef (unsafePerformIO (readMVar other))
  _ <- blocked "evaluator" (readIORef stuck >>= evaluate)
  _ <- blocked "follower" (readIORef stuck >>= evaluate)
  masked <- blocked "masked" (uninterruptibleMask_ (readMVar other))
  void (blocked "thrower" (killThread masked))

randomValues :: Int -> IO ()
randomValues seed = do
  state <- newIORef seed
  let below n = atomicModifyIORef' state $ \s ->
        let s' = s * 6364136223846793005 + 1442695040888963407 in (s', s' `shiftR` 33 `mod` n)
      string = below 7 >>= \n -> replicateM (n + 1) (("abc" !!) <$> below 3) >>= evaluate . force
      grown :: Int -> IO Tree
      grown depth = below 4 >>= \n ->
        if depth == 0 || n == 0
          then pure Twig
          else evaluate =<< Branch <$> below 2 <*> grown (depth - 1) <*> grown (depth - 1)
  strings <- replicateM 2000 string
  trees <- replicateM 500 (grown 5)
  -- Each is in a variable of its own, so that what holds it is no duplicate.
  share "strings" =<< mapM newIORef strings
  share "trees" =<< mapM newIORef trees
  putStrLn ("string-cells " ++ show (countRedundantBytes length strings))
  putStrLn ("branches " ++ show (countRedundantBytes (length . subtrees) (outermostRepeats trees)))
  putStrLn ("with-cab " ++ show (length (filter ("cab" `isInfixOf`) strings)))

countOccurrences :: Ord a => [a] -> Map.Map a Int
countOccurrences values = Map.fromListWith (+) [(value, 1) | value <- values]

countRedundantBytes :: Ord a => (a -> Int) -> [a] -> Int
countRedundantBytes size values = sum [size value * (n - 1) | (value, n) <- Map.toList (countOccurrences values)]

subtrees :: Tree -> [Tree]
subtrees Twig = []
subtrees whole@(Branch _ left right) = whole : subtrees left ++ subtrees right

outermostRepeats :: [Tree] -> [Tree]
outermostRepeats trees = concatMap outermost trees
  where
    counts = countOccurrences (concatMap subtrees trees)
    outermost Twig = []
    outermost whole@(Branch _ left right)
      | counts Map.! whole > 1 = [whole]
      | otherwise = outermost left ++ outermost right

answer :: [String] -> IO ()
answer ["leak", n] = several (read n) Leak >>= keep
answer ["burst", n] = several (read n) Burst >>= keep
answer _ = pure ()

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  arguments <- getArgs
  case arguments of
    [seed] -> randomValues (read seed)
    _ -> sequence_ [records, contents, pinned, threads]
  let serve = do
        performMajorGC
        putStrLn "ready"
        done <- isEOF
        unless done (getLine >>= answer . words >> serve)
  serve
